#include "restore.h"

#include "cli/report/output.h"
#include "cli/report/restore.h"
#include "commands.h"

#include "myhaul/restore/steps.h"

gboolean
mh_restore_as_configured(const MhConfig *config, MhProducer *source, const MhRestoreOptions *options, GTimer *timer,
                         const MhRun *run, GError **error)
{
    gboolean is_copy = config->command->id == MH_COMMAND_COPY;
    g_autoptr(GPtrArray) steps = mh_restore_steps_new();
    g_ptr_array_add(steps, mh_file_check_step_new());
    g_ptr_array_add(steps, mh_tuning_step_new(&config->tuning));
    if (config->verify_after_load)
        g_ptr_array_add(steps, mh_verification_step_new(is_copy ? "copy" : "load"));
    g_ptr_array_add(steps, mh_summary_step_new(is_copy ? "copied" : "loaded", config->verify_after_load, timer));
    if (config->replicates)
        g_ptr_array_add(steps,
                        mh_replication_step_new(&config->replicate, is_copy ? &config->server : NULL, mh_output_print));
    if (!config->dry_run)
        return mh_restore(source, options, steps, run, error);

    g_autoptr(MhRestore) plan = mh_restore_dry_run(source, options, steps, run, error);
    return plan != NULL && mh_print_restore_plan(plan, is_copy ? "in memory" : config->location, error);
}
