/* myhaul load */
#include "commands.h"
#include "input.h"

/* myloader has no definitions to go by then, and adds the rows to whatever is there. */
static gboolean
appends_by_default(const MhConfig *config, const MhCatalog *catalog)
{
    return config->compat != NULL && catalog->objects->len > 0 &&
           ((const MhObject *)catalog->objects->pdata[0])->definition == NULL &&
           (config->load.existing == MH_EXISTING_FILL ||
            (config->load.existing == MH_EXISTING_DROP && !config->load.empties_databases));
}

gboolean
mh_load_input(const MhConfig *config, MhInput *input, const MhRun *run, GError **error)
{
    if (input->kind == MH_INPUT_SCRIPT)
        return mh_script_command(config, input, error);
    gboolean is_stream = input->kind == MH_INPUT_TAR_STREAM;
    if (is_stream && config->load.resume)
        return mh_fail(error, MH_ERROR_USAGE, "a load from a pipe cannot be resumed. Start over with --drop-table");
    if (is_stream && config->load.direct)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--direct may have to read rows twice, which a pipe does not allow. Save the dump in a file");
    if (!mh_input_select(input, config, error))
        return FALSE;
    MhRestoreOptions options = { .target = &config->server,
                                 .adapter = input->adapter,
                                 .load = config->load,
                                 .only_tables = mh_selection_lists_tables(input->selection),
                                 .reconnect_timeout = config->reconnect_timeout,
                                 .timer = input->timer };
    if (appends_by_default(config, input->selected))
        options.load.existing = MH_EXISTING_APPEND;
    return mh_restore_as_configured(config, input->producer, &options, run, error);
}

gboolean
mh_command_load(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhInput) input = mh_input_open(config, NULL, run, error);
    return input != NULL && mh_load_input(config, input, run, error);
}
