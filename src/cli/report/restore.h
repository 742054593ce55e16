/* What load and copy say: the plan of a dry run, and the closing line. */
#pragma once

#include "myhaul/restore/restore.h"

/* For the result of mh_restore_dry_run(). Fails if the load would not start. `location` is that of the dump. */
gboolean mh_print_restore_plan(const MhRestore *restore, const char *location, GError **error);
/* Logs the closing line. `timer` gives the time of a stored dump, whose passes all count; it may be NULL for another.
 */
MhRestoreStep *mh_summary_step_new(const char *verb, gboolean verifies, GTimer *timer);
