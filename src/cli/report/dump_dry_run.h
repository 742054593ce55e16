/* dump --dry-run. */
#pragma once

#include "cli/options/config.h"

/* Prints what the dump would do, and only then fails if it would not start. Creates nothing. `folder` is where
 * under -o the dump would go, or NULL. */
gboolean mh_dump_dry_run(const MhConfig *config, const char *folder, const MhRun *run, GError **error);
