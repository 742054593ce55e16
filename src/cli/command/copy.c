/* myhaul copy */
#include "cli/report/report.h"
#include "commands.h"

#include "myhaul/restore/producers.h"

gboolean
mh_command_copy(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    if (selection == NULL)
        return FALSE;
    g_autoptr(MhAdapter) adapter = mh_adapter_new(&config->adapt, run->log, error);
    if (adapter == NULL)
        return FALSE;
    const MhRestoreOptions options = { .target = &config->target->server,
                                       .adapter = adapter,
                                       .load = config->load,
                                       .only_tables = mh_selection_lists_tables(selection),
                                       .is_copy = TRUE };
    g_autoptr(MhProducer) source =
        mh_server_producer_new(&config->server, options.target, selection, &config->dump, run, error);
    if (source == NULL)
        return FALSE;
    if (config->dry_run && !mh_dump_dry_run(config, selection, NULL, run, error))
        return FALSE;
    if (config->dry_run && !mh_output_print("\n", error))
        return FALSE;
    return mh_restore_as_configured(config, source, &options, run, error);
}
