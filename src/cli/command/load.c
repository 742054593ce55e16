/* myhaul load */
#include "commands.h"
#include "input.h"

#include "myhaul/throttle/target_watch.h"

/* myloader has no definitions to go by then, and adds the rows to whatever is there. */
static gboolean
appends_by_default(const MhConfig *config, const MhCatalog *catalog)
{
    return config->compat != NULL && catalog->objects->len > 0 &&
           ((const MhObject *)catalog->objects->pdata[0])->definition == NULL &&
           (config->load.existing == MH_EXISTING_FILL ||
            (config->load.existing == MH_EXISTING_DROP && !config->load.empties_databases));
}

/* A script has no steps of a restore, one of which gives any other load its throttle. */
static gboolean
load_script(const MhConfig *config, MhInput *input, GError **error)
{
    g_autoptr(MhTargetWatch) watch =
        mh_target_watch_new(&config->server, &config->target_limits, FALSE, &input->run, error);
    if (watch == NULL)
        return FALSE;
    MhConfig throttled = *config;
    throttled.load.throttle = mh_target_watch_throttle(watch);
    if (!config->dry_run && !mh_throttle_admit(throttled.load.throttle, 0, input->run.cancellable, error))
        return FALSE;
    return mh_script_command(&throttled, input, error);
}

gboolean
mh_load_input(const MhConfig *config, MhInput *input, const MhRun *run, GError **error)
{
    if (input->kind == MH_INPUT_SCRIPT)
        return load_script(config, input, error);
    gboolean is_stream = input->kind == MH_INPUT_TAR_STREAM;
    if (is_stream && config->load.resume)
        return mh_fail(error, MH_ERROR_USAGE, "a load from a pipe cannot be resumed. Start over with --drop-table");
    if (!mh_input_select(input, config, error))
        return FALSE;
    MhRestoreOptions options = { .target = &config->server,
                                 .adapter = input->adapter,
                                 .load = config->load,
                                 .only_tables = mh_selection_lists_tables(input->selection),
                                 .reconnect_timeout = config->dump.reconnect_timeout,
                                 .timer = input->timer };
    if (appends_by_default(config, input->selected))
        options.load.existing = MH_EXISTING_APPEND;
    return mh_restore_as_configured(config, input->producer, &options, run, error);
}

gboolean
mh_command_load(const MhConfig *config, const MhRun *run, GError **error)
{
    if (config->until != NULL)
        return mh_load_until(config, run, error);
    g_autoptr(MhInput) input = mh_input_open(config, NULL, run, error);
    return input != NULL && mh_load_input(config, input, run, error);
}
