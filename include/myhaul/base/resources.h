/* What the host, and the control groups of either version, allow a process. `root` is "/", but for tests. */
#pragma once

#include <glib.h>

/* This process's quota, rounded up, or G_MAXUINT if it has none. */
guint mh_cpu_quota(const char *root);
/* Those of the affinity mask, within that quota. */
guint mh_count_usable_cpus(void);
/* How much more a process may have, or 0 if that cannot be seen from here. */
guint64 mh_available_memory(const char *root, guint process);
