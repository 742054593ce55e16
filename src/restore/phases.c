#include "phases.h"

static void
step_free(gpointer data)
{
    MhRestoreStep *step = data;
    if (step->clear != NULL)
        step->clear(step);
    g_free(step);
}

GPtrArray *
mh_restore_steps_new(void)
{
    return g_ptr_array_new_with_free_func(step_free);
}

gboolean
mh_steps_check(MhRestore *restore, GError **error)
{
    MH_FOREACH (MhRestoreStep, step, restore->steps)
        if (step->check != NULL && !step->check(step, restore, error))
            return FALSE;
    return TRUE;
}

gboolean
mh_steps_enter(MhRestore *restore, MhRestorePhase phase, GError **error)
{
    MH_FOREACH (MhRestoreStep, step, restore->steps)
        if (step->enter != NULL && !step->enter(step, phase, restore, error))
            return FALSE;
    return TRUE;
}

void
mh_steps_undo(const MhRestore *restore)
{
    for (guint i = restore->steps->len; i > 0; i--) {
        MhRestoreStep *step = restore->steps->pdata[i - 1];
        g_autoptr(GError) failure = NULL;
        if (step->undo != NULL && !step->undo(step, &failure))
            mh_log(restore->run->log, MH_LOG_ERROR, "%s", failure->message);
    }
}
