/* What load and copy share: they turn the options into the steps of a restore, and run it. */
#pragma once

#include "cli/options/config.h"

#include "myhaul/restore/restore.h"

/* With --dry-run it prints the plan instead. `timer` is as for mh_summary_step_new(). */
gboolean mh_restore_as_configured(const MhConfig *config, MhProducer *source, const MhRestoreOptions *options,
                                  GTimer *timer, const MhRun *run, GError **error);
