#include "state.h"

void
mh_table_dump_add_job(MhTableDump *self)
{
    atomic_fetch_add(&self->open_jobs, 1);
}

gboolean
mh_table_dump_end_job(MhTableDump *self, GError **error)
{
    if (atomic_fetch_sub(&self->open_jobs, 1) > 1)
        return TRUE;
    const MhDumpContext *context = self->context;
    mh_snapshot_table_done(context->snapshot, self->table);
    mh_log(context->run->log, MH_LOG_DETAIL, "dumped %s: %llu rows in %u chunks, from %u ranges", self->table->label,
           atomic_load(&self->rows), atomic_load(&self->chunks), atomic_load(&self->ranges_read));
    return context->consumer->table_end(context->consumer, self->table, error);
}
