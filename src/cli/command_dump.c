#include "commands.h"
#include "dry_run.h"
#include "output.h"

#include "myhaul/archive.h"

static char *
describe_position(const MhOrigin *origin)
{
    if (origin->binlog_file == NULL)
        return g_strdup("no binlog position");
    return g_strdup_printf("binlog position %s:%s%s", origin->binlog_file, origin->binlog_position,
                           origin->position_exact ? "" : " (not exact)");
}

static MhCatalog *
write_dump(const MhConfig *config, MhRun run, MhProgressTotals *totals, GError **error)
{
    g_autoptr(MhSelection) selection = mh_selection_new(&config->selection, error);
    if (selection == NULL)
        return NULL;
    g_autoptr(MhStorage) storage = mh_storage_new_for_writing(config->location, error);
    if (storage == NULL)
        return NULL;
    g_autoptr(MhServer) server = mh_server_new(&config->server, run.cancellable, error);
    if (server == NULL)
        return NULL;

    g_autoptr(MhProgress) progress = mh_progress_new(run.log, "dumping");
    run.progress = progress;
    g_autoptr(MhConsumer) writer = mh_archive_writer_new();
    MhCatalog *catalog = mh_dump(server, selection, &config->dump, storage, writer, &run, error);
    *totals = mh_progress_totals(progress);
    return catalog;
}

gboolean
mh_command_dump(const MhConfig *config, const MhRun *run, GError **error)
{
    if (config->dry_run)
        return mh_dry_run(config, run, error);

    MhProgressTotals totals = { 0 };
    g_autoptr(MhCatalog) catalog = write_dump(config, *run, &totals, error);
    if (catalog == NULL)
        return FALSE;
    g_autofree char *position = describe_position(&catalog->origin);
    mh_output_summary(run->log, "dumped", catalog, totals, position);
    return TRUE;
}
