#include "myhaul/dump/dump.h"

#include "attributes.h"
#include "myhaul/layout/layout.h"
#include "myhaul/server/accounts.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/features.h"
#include "myhaul/server/fulltext.h"
#include "myhaul/server/replica.h"
#include "myhaul/server/visibility.h"
#include "myhaul/snapshot/ddl_watch.h"
#include "schema.h"
#include "table_dump.h"

#define MOST_STARTS 3

static MhCatalog *
describe_source(const MhServer *server, const MhDumpOptions *options)
{
    MhCatalog *catalog = mh_catalog_new();
    catalog->format = options->format;
    catalog->compression = options->compression;
    catalog->layout = options->layout;
    catalog->layout_data = options->layout_data;
    catalog->duplicates = options->duplicates;
    catalog->origin.in_local_time = mh_server_keeps_time_zone(server);
    catalog->origin.address = g_strdup(mh_server_address(server));
    catalog->origin.version = g_strdup(mh_server_version(server));
    catalog->origin.flavor = g_strdup(mh_server_is_mariadb(server) ? "mariadb" : "mysql");
    catalog->origin.ignores_case = mh_server_variable_number(server, "lower_case_table_names") != 0;
    catalog->origin.default_collations = mh_server_default_collations(server);
    catalog->origin.fulltext_settings = mh_server_fulltext_settings(server);
    return catalog;
}

/* A local time is ambiguous when the clocks go back, so it cannot bound a chunk. */
static void
forget_timestamp_key(MhObject *table)
{
    for (guint i = 0; i < table->key->len; i++) {
        if (strcmp(((const MhColumn *)table->key->pdata[i])->type, "timestamp") == 0) {
            g_ptr_array_set_size(table->key, 0);
            g_clear_pointer(&table->key_name, g_free);
        }
    }
}

static void
settle_objects(MhCatalog *catalog, const MhSelection *selection, MhLog *log)
{
    mh_schema_drop_unselected(catalog->objects, selection);
    catalog->origin.lacks_triggers = mh_selection_skips_triggers(selection);
    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *object = catalog->objects->pdata[i];
        guint parts = object->kind == MH_OBJECT_TABLE ? mh_selection_parts_of(selection, object->database, object->name)
                                                      : MH_ALL_PARTS;
        catalog->origin.lacks_triggers |= (parts & MH_PART_TRIGGER) == 0;
        if (catalog->origin.in_local_time)
            forget_timestamp_key(object);
        if (object->broken)
            mh_log(log, MH_LOG_WARNING, "%s lacks something that it uses, and a load restores it as it is",
                   object->label);
    }
    mh_layout(catalog->layout)->name_objects(catalog);
}

/* Those that hold up writers, then the largest. */
static int
compare_urgency(gconstpointer a, gconstpointer b, gpointer snapshot)
{
    const MhObject *left = *(MhObject *const *)a;
    const MhObject *right = *(MhObject *const *)b;
    int by_lock = mh_snapshot_holds(snapshot, right) - mh_snapshot_holds(snapshot, left);
    return by_lock != 0 ? by_lock : (right->bytes > left->bytes) - (right->bytes < left->bytes);
}

static gboolean
dump_rows(MhDumpContext *context, const MhSelection *selection, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)mh_table_dump_free);
    context->holder_gate = mh_jobs_new_gate(context->jobs, mh_snapshot_holder_count(context->snapshot));
    /* Workers start on the first job that they see, so the urgent tables go in first. */
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_ptr_array_extend(objects, context->catalog->objects, NULL, NULL);
    g_ptr_array_sort_with_data(objects, compare_urgency, context->snapshot);
    for (guint i = 0; i < objects->len; i++)
        if (((const MhObject *)objects->pdata[i])->has_rows)
            g_ptr_array_add(tables, mh_table_dump_start(context, objects->pdata[i]));
    if (!mh_jobs_wait(context->jobs, error))
        return FALSE;

    guint64 rows = 0;
    for (guint i = 0; i < tables->len; i++)
        rows += atomic_load(&((MhTableDump *)tables->pdata[i])->rows);
    return rows > 0 || context->options->where == NULL || mh_selection_is_as_mydumper(selection) ||
           mh_fail(error, MH_ERROR_USAGE, "--where matches no row of any table. For definitions alone, use --no-data");
}

static gboolean
read_accounts(MhConn *conn, const MhSelection *selection, const MhDumpContext *context, MhCatalog *catalog,
              GError **error)
{
    gboolean is_asked = mh_selection_wants_users(selection);
    if (!is_asked && !context->options->tries_accounts)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    catalog->accounts = mh_accounts_read(conn, &failure);
    if (failure == NULL || is_asked || (failure->domain != MH_ERROR && !mh_error_is_refusal(failure)))
        return mh_propagate(&failure, error);
    mh_log(context->run->log, MH_LOG_WARNING, "the accounts are left out: %s. --skip-users ends this warning",
           failure->message);
    return TRUE;
}

/* The objects are listed before any lock is taken, so the list has to be confirmed afterwards. */
static gboolean
take_snapshot(MhSnapshot *snapshot, const MhSelection *selection, const MhDumpContext *context, MhCatalog *catalog,
              GError **error)
{
    const MhRun *run = context->run;
    MhConn *control = mh_snapshot_control(snapshot);
    GPtrArray *objects = mh_schema_list(control, selection, &catalog->origin.is_partial, run->log, error);
    if (objects == NULL)
        return FALSE;
    g_ptr_array_extend_and_steal(catalog->objects, objects);
    if (!mh_source_describe(control, &catalog->origin, error) ||
        !mh_inspect_check_visible(control, catalog->objects, selection, run->log, error) ||
        !read_accounts(control, selection, context, catalog, error) ||
        !mh_snapshot_open(snapshot, catalog->objects, &catalog->origin, error))
        return FALSE;
    return strcmp(catalog->origin.lock_method, mh_lock_method_names[MH_LOCK_NONE]) == 0 ||
           (mh_schema_confirm(control, selection, catalog->objects, error) &&
            (catalog->accounts == NULL || mh_schema_confirm_accounts(control, catalog->accounts, error)));
}

/* DDL that ends while the lock is awaited costs a fresh start, not the dump. */
static MhSnapshot *
start(MhServer *server, const MhSelection *selection, const MhDumpContext *context, MhCatalog **catalog, GError **error)
{
    const MhDumpOptions *options = context->options;
    const MhSnapshotOptions snapshot_options = { .lock = options->lock,
                                                 .bytes_per_holder = options->chunk_size,
                                                 .needs_spare = options->max_load != NULL,
                                                 .pins_clock = options->where != NULL || options->rules != NULL };
    for (guint starts = 1;; starts++) {
        g_clear_pointer(catalog, mh_catalog_unref);
        *catalog = describe_source(server, context->options);
        g_autoptr(GError) failure = NULL;
        g_autoptr(MhSnapshot) snapshot = mh_snapshot_new(server, snapshot_options, context->run, &failure);
        if (snapshot != NULL && mh_throttle_check_server(context->throttle, mh_snapshot_control(snapshot), &failure) &&
            take_snapshot(snapshot, selection, context, *catalog, &failure) &&
            mh_schema_read(*catalog, snapshot, context->run, &failure))
            return g_steal_pointer(&snapshot);
        if (failure->domain != MH_SCHEMA_ERROR || starts == MOST_STARTS) {
            mh_propagate(&failure, error);
            return NULL;
        }
        mh_log(context->run->log, MH_LOG_INFO, "the schema changed while the snapshot was being taken; starting again");
    }
}

static MhCatalog *
run_dump(MhServer *server, const MhSelection *selection, MhDumpContext *context, GError **error)
{
    g_autoptr(MhCatalog) catalog = NULL;
    g_autoptr(MhSnapshot) snapshot = start(server, selection, context, &catalog, error);
    g_autoptr(MhTableRules) tailor = snapshot != NULL
                                         ? mh_table_rules_new(mh_snapshot_worker(snapshot, 0), catalog->objects,
                                                              context->options, context->run->log, error)
                                         : NULL;
    if (tailor == NULL)
        return NULL;
    context->tailor = tailor;
    g_autoptr(MhJobs) jobs = mh_jobs_new(mh_snapshot_worker_count(snapshot), context->run->cancellable, error);
    if (jobs == NULL || !mh_surroundings_read(catalog, selection, snapshot, jobs, error))
        return NULL;
    settle_objects(catalog, selection, context->run->log);
    context->catalog = catalog;
    context->snapshot = snapshot;
    context->jobs = jobs;

    gboolean done = context->consumer->begin(context->consumer, catalog, context->storage, error) &&
                    mh_throttle_start_watching(context->throttle, snapshot, error) &&
                    dump_rows(context, selection, error);
    mh_throttle_stop_watching(context->throttle);
    if (done)
        mh_table_rules_report(tailor, context->run->log);
    return done && mh_snapshot_confirm(snapshot, error) ? g_steal_pointer(&catalog) : NULL;
}

MhCatalog *
mh_dump(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, MhStorage *storage,
        MhConsumer *consumer, const MhRun *run, GError **error)
{
    g_autoptr(MhThrottle) throttle = mh_throttle_new(options, run, error);
    if (throttle == NULL)
        return NULL;
    MhDumpContext context = {
        .options = options, .run = run, .throttle = throttle, .storage = storage, .consumer = consumer
    };
    /* By its end the server is free, and need not wait for our disk. */
    g_autoptr(MhCatalog) catalog = run_dump(server, selection, &context, error);
    if (catalog == NULL || g_cancellable_set_error_if_cancelled(run->cancellable, error)) {
        mh_fail_with_first_error(run->cancellable, error);
        return NULL;
    }
    return consumer->end(consumer, error) ? g_steal_pointer(&catalog) : NULL;
}
