/* The target's settings, changed for the length of a load. A table on the target records them, so that any later load
 * can put them back. */
#pragma once

#include "myhaul/restore/restore.h"

typedef struct {
    gboolean tunes;
    gboolean disables_redo_log;
} MhTuningOptions;

/* Every restore takes this step, since it also puts back what a killed load has left, and says what would pay. */
MhRestoreStep *mh_tuning_step_new(const MhTuningOptions *options);
