#include "dumping.h"

#include "cli/report/output.h"

static char *
describe_position(const MhOrigin *origin)
{
    if (origin->binlog_file == NULL)
        return g_strdup("no binlog position");
    return g_strdup_printf("binlog position %s:%s%s", origin->binlog_file, origin->binlog_position,
                           origin->position_exact ? "" : " (not exact)");
}

static MhCatalog *
dump_with_progress(const MhDumping *self, MhRun run, MhProgressTotals *totals, GError **error)
{
    g_autoptr(MhProgress) progress = mh_progress_new(run.log, "dumping");
    run.progress = progress;
    MhCatalog *catalog =
        mh_dump(self->server, self->selection, self->options, self->storage, self->writer, &run, error);
    *totals = mh_progress_totals(progress);
    return catalog;
}

MhCatalog *
mh_dumping_run(const MhDumping *self, const MhRun *run, GError **error)
{
    MhProgressTotals totals = { 0 };
    g_autoptr(MhCatalog) catalog = dump_with_progress(self, *run, &totals, error);
    if (catalog == NULL)
        return NULL;
    g_autofree char *position = describe_position(&catalog->origin);
    mh_output_summary(run->log, "dumped", catalog, totals, position);
    return g_steal_pointer(&catalog);
}
