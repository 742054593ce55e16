#include "myhaul/dump.h"

#include "myhaul/chunk_file.h"
#include "schema.h"
#include "table_dump.h"

static MhCatalog *
describe_source(const MhServer *server, const MhDumpOptions *options)
{
    MhCatalog *catalog = mh_catalog_new();
    catalog->format = options->format;
    catalog->compression = options->compression;
    catalog->origin.address = g_strdup(mh_server_address(server));
    catalog->origin.version = g_strdup(mh_server_version(server));
    catalog->origin.flavor = g_strdup(mh_server_is_mariadb(server) ? "mariadb" : "mysql");
    return catalog;
}

static void
settle_objects(MhCatalog *catalog, const MhSelection *selection, const MhDumpOptions *options, MhLog *log)
{
    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *object = catalog->objects->pdata[i];
        if (object->has_rows)
            object->where = g_strdup(options->where);
        if (!mh_selection_wants_schemas(selection)) {
            g_string_free(g_steal_pointer(&object->definition), TRUE);
            g_clear_pointer(&object->warning, g_free);
        }
        if (object->warning != NULL)
            mh_log(log, MH_LOG_WARNING, "%s: %s", object->label, object->warning);
    }
    mh_catalog_assign_paths(catalog);
}

static gboolean
dump_rows(MhDumpContext *context, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)mh_table_dump_free);
    context->holder_gate = mh_jobs_new_gate(context->jobs, mh_snapshot_holder_count(context->snapshot));
    /* Workers start on the first job that they see, so the urgent tables go in first. */
    for (int held = 1; held >= 0; held--) {
        for (guint i = 0; i < context->catalog->objects->len; i++) {
            MhObject *table = context->catalog->objects->pdata[i];
            if (table->has_rows && mh_snapshot_holds(context->snapshot, table) == held)
                g_ptr_array_add(tables, mh_table_dump_start(context, table));
        }
    }
    if (!mh_jobs_wait(context->jobs, error))
        return FALSE;

    guint64 rows = 0;
    for (guint i = 0; i < tables->len; i++)
        rows += atomic_load(&((MhTableDump *)tables->pdata[i])->rows);
    return rows > 0 || context->options->where == NULL ||
           mh_fail(error, MH_ERROR_USAGE, "--where matches no row of any table. For definitions alone, use --no-data");
}

MhCatalog *
mh_dump(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, MhStorage *storage,
        MhConsumer *consumer, const MhRun *run, GError **error)
{
    g_autoptr(MhCatalog) catalog = describe_source(server, options);
    g_autoptr(MhSnapshot) snapshot = mh_snapshot_new(server, options, run, error);
    if (snapshot == NULL)
        return NULL;
    MhConn *control = mh_snapshot_control(snapshot);
    GPtrArray *objects = mh_schema_list(control, selection, run->log, error);
    if (objects == NULL)
        return NULL;
    g_ptr_array_extend_and_steal(catalog->objects, objects);

    g_autoptr(MhJobs) jobs = mh_jobs_new(run->threads, run->cancellable, error);
    if (jobs == NULL || !mh_snapshot_open(snapshot, catalog->objects, &catalog->origin, error) ||
        !mh_schema_read(catalog->objects, snapshot, jobs, error))
        return NULL;
    settle_objects(catalog, selection, options, run->log);

    MhDumpContext context = { options, run, catalog, snapshot, storage, consumer, jobs, NULL };
    if (!consumer->begin(consumer, catalog, storage, error) || !dump_rows(&context, error) ||
        !mh_snapshot_confirm(snapshot, error))
        return NULL;
    if (catalog->origin.consistent && !mh_snapshot_blocks_ddl(snapshot) &&
        !mh_schema_confirm(control, selection, catalog->objects, error))
        return NULL;

    /* The server need not wait for our disk. */
    g_clear_pointer(&snapshot, mh_snapshot_free);
    if (g_cancellable_set_error_if_cancelled(run->cancellable, error) || !consumer->end(consumer, error))
        return NULL;
    return g_steal_pointer(&catalog);
}
