/* Tunes the target before the load, and puts its settings back afterwards, however the load ends. */
#include "myhaul/restore/steps.h"

typedef struct {
    MhRestoreStep step;
    MhTuningOptions options;
    MhTuning *tuning; /* NULL unless there is something to end */
} TuningStep;

static gboolean
check(MhRestoreStep *step, MhRestore *restore, GError **error)
{
    MhTuningOptions *options = &((TuningStep *)step)->options;
    MhExistingPolicy existing = restore->options.load.existing;
    options->keeps_rows = existing == MH_EXISTING_APPEND || existing == MH_EXISTING_SKIP;
    /* Under MH_EXISTING_FAIL, a table that exists either stops the load or was made by the load that it resumes. */
    options->drops_tables = existing == MH_EXISTING_DROP || existing == MH_EXISTING_FAIL;
    return mh_tuning_check(restore->target, restore->catalog, options, restore->obstacles, error);
}

static gboolean
end_tuning(MhRestoreStep *step, GError **error)
{
    MhTuning *tuning = g_steal_pointer(&((TuningStep *)step)->tuning);
    return tuning == NULL || mh_tuning_end(tuning, error);
}

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, const MhRestore *restore, GError **error)
{
    TuningStep *self = (TuningStep *)step;
    switch (phase) {
    case MH_RESTORE_PREPARE:
        self->tuning = mh_tuning_begin(restore->options.target, restore->target, restore->catalog, &self->options,
                                       restore->run, error);
        return self->tuning != NULL;
    case MH_RESTORE_FILL:
        return mh_tuning_disable_redo_log(self->tuning, error);
    case MH_RESTORE_LOADED:
        return end_tuning(step, error);
    default:
        return TRUE;
    }
}

MhRestoreStep *
mh_tuning_step_new(const MhTuningOptions *options)
{
    TuningStep *self = g_new(TuningStep, 1);
    *self = (TuningStep){ .step = { .check = check, .enter = enter, .undo = end_tuning }, .options = *options };
    return &self->step;
}
