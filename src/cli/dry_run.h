/* dump --dry-run. */
#pragma once

#include "config.h"

/* Prints what the dump would do, and only then fails if it would not start. Creates nothing. */
gboolean mh_dry_run(const MhConfig *config, const MhRun *run, GError **error);
