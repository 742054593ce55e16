/* --verify: compares the loaded target with the dump. */
#include "myhaul/restore/steps.h"
#include "myhaul/verify/passes.h"

typedef struct {
    MhRestoreStep step;
    const char *command;
} VerificationStep;

static gboolean
enter(MhRestoreStep *step, MhRestorePhase phase, const MhRestore *restore, GError **error)
{
    if (phase != MH_RESTORE_VERIFY || restore->was_complete)
        return TRUE;
    if (!mh_verify_server(restore->source, restore->options.adapter, restore->options.target, restore->run, error))
        return mh_fail_while(error, "the %s finished, but --verify failed", ((VerificationStep *)step)->command);
    return TRUE;
}

MhRestoreStep *
mh_verification_step_new(const char *command)
{
    VerificationStep *self = g_new(VerificationStep, 1);
    *self = (VerificationStep){ .step = { .enter = enter }, .command = command };
    return &self->step;
}
