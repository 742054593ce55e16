/* The dump engine. One try at a dump passes through these states, in order:
 *
 *   1. Listed     The selected objects and the accounts are read, without any lock (schema.c).
 *   2. Locked     All connections see one instant (snapshot/), and the lists are checked against the server again.
 *   3. Described  The definitions are read.
 *   4. Prepared   Per-table rules are applied (table_rules.c), and histograms and the like added (attributes.c).
 *   5. Reading    The consumer has the catalog. Jobs cut each table into key ranges (table_dump.c) and write those as
 *                 chunks (key_range.c), as fast as the throttle allows. A range whose connection is lost goes
 *                 to another.
 *   6. Released   The connections are closed, so that the server does not wait while the consumer finishes.
 *
 * A try has its own connections and its own cancellable. If DDL or lost connections end it, the dump starts over at 1
 * (restarts.c), and keeps the chunks that come out the same (stored_chunks.c). From 5 on, a stream cannot do that.
 *
 * The key ranges of a table never overlap and together cover it, since it is cut only at keys that the server found.
 * The consumer gets `end` only if every row was read at that one instant and the lock against DDL, if any, has lasted.
 */
#include "myhaul/dump/dump.h"

#include "attributes.h"
#include "myhaul/dump/restarts.h"
#include "myhaul/layout/layout.h"
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/server/accounts/visibility.h"
#include "myhaul/server/cluster.h"
#include "myhaul/server/replication/source.h"
#include "myhaul/server/schema/features.h"
#include "myhaul/server/schema/fulltext.h"
#include "myhaul/server/schema/statement_settings.h"
#include "myhaul/snapshot/ddl_watch.h"
#include "schema.h"
#include "table_dump.h"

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
    catalog->origin.statement_settings = mh_server_statement_settings(server);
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
finish_catalog(MhCatalog *catalog, const MhSelection *selection, MhLog *log)
{
    mh_schema_drop_unselected(catalog->objects, selection);
    catalog->origin.lacks_triggers = mh_selection_flags(selection)->skip_triggers;
    MH_FOREACH (MhObject, object, catalog->objects) {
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

/* Tables whose lock holds up writers come first, and then the largest. */
static int
compare_urgency(gconstpointer a, gconstpointer b, gpointer snapshot)
{
    const MhObject *left = *(MhObject *const *)a;
    const MhObject *right = *(MhObject *const *)b;
    int by_lock = mh_snapshot_holds(snapshot, right) - mh_snapshot_holds(snapshot, left);
    return by_lock != 0 ? by_lock : (right->bytes > left->bytes) - (right->bytes < left->bytes);
}

static gboolean
dump_rows(MhDumpContext *context, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)mh_table_dump_free);
    context->large_rows = mh_large_rows_budget_new(context->run);
    context->batches = mh_batch_pool_new(context->options->chunk_size, context->run->threads);
    context->smallest_range = mh_table_dump_smallest_range(context);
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
    return rows > 0 || context->options->where == NULL || mh_selection_flags(context->selection)->as_mydumper ||
           mh_fail(error, MH_ERROR_USAGE, "--where matches no row of any table. For definitions alone, use --no-data");
}

static gboolean
read_accounts(const MhDumpContext *context, MhConn *conn, GError **error)
{
    gboolean is_asked = mh_selection_flags(context->selection)->users;
    if (!is_asked && !context->options->tries_accounts)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    context->catalog->accounts = mh_accounts_read(conn, &failure);
    if (failure == NULL || is_asked || (failure->domain != MH_ERROR && !mh_error_is_refusal(failure)))
        return mh_propagate(&failure, error);
    mh_log(context->run->log, MH_LOG_WARNING, "the accounts are left out: %s. --skip-users ends this warning",
           failure->message);
    return TRUE;
}

static gboolean
list_objects(const MhDumpContext *context, MhConn *conn, GError **error)
{
    MhCatalog *catalog = context->catalog;
    MhLog *log = context->run->log;
    const GPtrArray *workers = mh_snapshot_workers(context->snapshot);
    GPtrArray *objects = mh_schema_list(conn, workers, context->selection, &catalog->origin.is_partial, log, error);
    if (objects == NULL)
        return FALSE;
    g_ptr_array_extend_and_steal(catalog->objects, objects);
    if (!mh_source_describe(conn, &catalog->origin, error))
        return FALSE;
    if (!mh_inspect_check_visible(conn, catalog->objects, context->selection, log, error))
        return FALSE;
    return read_accounts(context, conn, error);
}

/* States 1 to 3. */
static gboolean
take_snapshot(MhDumpContext *context, GError **error)
{
    MhServer *server = context->server;
    const MhDumpOptions *options = context->options;
    const MhSnapshotOptions snapshot_options = { .lock = options->lock,
                                                 .precautions = context->precautions,
                                                 .bytes_per_holder = options->chunk_size,
                                                 .separates_control = options->limits.max_load != NULL,
                                                 .pins_clock = options->where != NULL || options->rules != NULL };
    MhCatalog *catalog = context->catalog = describe_source(server, options);
    context->snapshot = mh_snapshot_new(server, snapshot_options, context->run, error);
    if (context->snapshot == NULL)
        return FALSE;
    MhConn *control = mh_snapshot_control(context->snapshot);
    if (!mh_cluster_catch_up(control, context->run->log, error))
        return FALSE;
    if (!mh_dump_watch_check_server(context->watch, control, error))
        return FALSE;
    if (!list_objects(context, control, error))
        return FALSE;
    if (!mh_snapshot_open(context->snapshot, catalog->objects, &catalog->origin, error))
        return FALSE;
    gboolean is_locked = strcmp(catalog->origin.lock_method, mh_lock_method_names[MH_LOCK_NONE]) != 0;
    if (is_locked && !mh_schema_confirm(control, context->selection, catalog, error))
        return FALSE;
    context->jobs =
        mh_jobs_new(mh_snapshot_worker_count(context->snapshot), context->run->cancellable, context->run->trace, error);
    if (context->jobs == NULL)
        return FALSE;
    return mh_schema_read(catalog, context->snapshot, context->jobs, error);
}

static void
release_server(MhDumpContext *context)
{
    g_clear_pointer(&context->jobs, mh_jobs_free);
    g_clear_pointer(&context->large_rows, mh_budget_free);
    g_clear_pointer(&context->batches, mh_batch_pool_free);
    g_clear_pointer(&context->rules, mh_table_rules_free);
    g_clear_pointer(&context->snapshot, mh_snapshot_free);
}

static void
context_clear(MhDumpContext *context)
{
    release_server(context);
    g_clear_pointer(&context->watch, mh_dump_watch_free);
    g_clear_pointer(&context->server, mh_server_free);
    g_clear_pointer(&context->consumer, mh_consumer_free);
    g_clear_pointer(&context->catalog, mh_catalog_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhDumpContext, context_clear)

/* States 1 to 4. */
static gboolean
prepare(MhDumpContext *context, GError **error)
{
    const MhRun *run = context->run;
    context->watch = mh_dump_watch_new(context->options, context->start, run, error);
    if (context->watch == NULL)
        return FALSE;
    if (!take_snapshot(context, error))
        return FALSE;
    context->rules = mh_table_rules_new(mh_snapshot_worker(context->snapshot, 0), context->catalog->objects,
                                        context->options, run->log, error);
    if (context->rules == NULL)
        return FALSE;
    if (!mh_attributes_read(context->catalog, context->selection, context->snapshot, context->jobs, error))
        return FALSE;
    finish_catalog(context->catalog, context->selection, run->log);
    return TRUE;
}

/* State 5. */
static gboolean
read_server(MhDumpContext *context, GError **error)
{
    if (!context->consumer->begin(context->consumer, context->catalog, context->storage, error))
        return FALSE;
    gboolean done = mh_dump_watch_start(context->watch, context->snapshot, error);
    if (done)
        done = dump_rows(context, error);
    mh_dump_watch_stop(context->watch);
    if (!done)
        return FALSE;
    mh_table_rules_report(context->rules, context->run->log);
    return mh_snapshot_check_backup_lock(context->snapshot, error);
}

/* What all tries share. */
typedef struct {
    const MhServerOptions *login;
    const MhSelection *selection;
    const MhDumpOptions *options;
    const MhDumpOutput *output; /* NULL if only the catalog is wanted */
    const MhRun *run;
    gboolean is_stream; /* nothing that the consumer has got can be taken back */
    MhStoredChunks *stored;
    MhPrecautions *precautions;
    gint64 start;
    /* How far the last try came. */
    gboolean has_connected;
    atomic_bool has_begun;
} Dump;

static gboolean
run_states(Dump *self, MhDumpContext *context, GError **error)
{
    context->server = mh_server_new(self->login, context->run->cancellable, error);
    self->has_connected = context->server != NULL;
    if (context->server == NULL)
        return FALSE;
    if (self->output != NULL)
        context->consumer = self->output->new_consumer(self->output->data);
    if (!prepare(context, error))
        return FALSE;
    if (self->output == NULL)
        return TRUE;
    self->has_begun = TRUE;
    gboolean is_read = read_server(context, error);
    release_server(context);
    if (!is_read || g_cancellable_set_error_if_cancelled(context->run->cancellable, error))
        return FALSE;
    return context->consumer->end(context->consumer, error);
}

static gboolean
can_take_back(const Dump *self)
{
    return !self->has_begun || !self->is_stream;
}

/* The store and the pipe wait with the whole run's cancellable, and must not hold up a dump that has failed. */
static void
cancel_run_if_final(GCancellable *cancellable, gpointer data)
{
    const Dump *self = data;
    const GError *cause = mh_first_error(cancellable);
    if (cause != NULL && (!mh_error_allows_restart(cause) || !can_take_back(self)))
        mh_cancel_with_error(self->run->cancellable, cause);
}

static MhCatalog *
try_dump(Dump *self, GError **error)
{
    g_autoptr(MhScope) scope = mh_scope_new(self->run->cancellable);
    MhRun run = *self->run;
    run.cancellable = scope->cancellable;
    self->has_begun = FALSE;
    g_cancellable_connect(run.cancellable, G_CALLBACK(cancel_run_if_final), self, NULL);
    g_auto(MhDumpContext) context = { .selection = self->selection,
                                      .options = self->options,
                                      .run = &run,
                                      .stored = self->stored,
                                      .storage = mh_stored_chunks_storage(self->stored),
                                      .precautions = self->precautions,
                                      .is_stream = self->is_stream,
                                      .start = self->start };
    if (run_states(self, &context, error))
        return g_steal_pointer(&context.catalog);
    mh_fail_with_first_error(run.cancellable, error);
    mh_fail_with_first_error(self->run->cancellable, error);
    return NULL;
}

static gboolean
take_back_files(Dump *self, GError **error)
{
    const MhDumpOutput *output = self->output;
    g_autoptr(GError) failure = NULL;
    mh_stored_chunks_start_over(self->stored, &failure);
    if (output->replace_storage == NULL || !g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED))
        return mh_propagate(&failure, error);
    MhStorage *storage = output->replace_storage(output->data, error);
    if (storage == NULL)
        return FALSE;
    mh_stored_chunks_free(self->stored);
    self->stored = mh_stored_chunks_new(storage);
    return TRUE;
}

static gboolean
prepare_next_try(Dump *self, MhRestarts *restarts, GError **failure, GError **error)
{
    if (!can_take_back(self) && (self->output->storage == NULL || !mh_error_allows_restart(*failure)))
        return mh_propagate(failure, error);
    if (!can_take_back(self)) {
        mh_dump_give_up(*failure, error);
        return mh_fail_hint(error, "A stream cannot start over, as a dump to a directory or a bucket would");
    }
    if (!mh_restarts_wait(restarts, *failure, self->has_connected, self->run, error))
        return FALSE;
    if (!self->has_begun)
        return TRUE;
    mh_progress_reset(self->run->progress);
    if (!take_back_files(self, error))
        return mh_fail_while(error, "cannot start over");
    return TRUE;
}

static MhCatalog *
try_until_dumped(Dump *self, GError **error)
{
    g_auto(MhRestarts) restarts = { .timeout = self->options->reconnect_timeout };
    for (;;) {
        g_autoptr(GError) failure = NULL;
        MhCatalog *catalog = try_dump(self, &failure);
        if (catalog != NULL)
            return catalog;
        if (!prepare_next_try(self, &restarts, &failure, error))
            return NULL;
    }
}

MhCatalog *
mh_dump(const MhServerOptions *login, const MhSelection *selection, const MhDumpOptions *options,
        const MhDumpOutput *output, const MhRun *run, GError **error)
{
    MhStorage *storage = output != NULL ? output->storage : NULL;
    MhPrecautions own_precautions = { 0 };
    Dump self = { .login = login,
                  .selection = selection,
                  .options = options,
                  .output = output,
                  .run = run,
                  .is_stream = output != NULL && (storage == NULL || storage->remove == NULL),
                  .stored = mh_stored_chunks_new(storage),
                  .precautions = options->precautions != NULL ? options->precautions : &own_precautions,
                  .start = g_get_monotonic_time() };
    self.precautions->blocks_inserts |= self.is_stream;
    MhCatalog *catalog = try_until_dumped(&self, error);
    mh_stored_chunks_free(self.stored);
    return catalog;
}

MhCatalog *
mh_dump_catalog(const MhServerOptions *login, const MhSelection *selection, const MhDumpOptions *options,
                const MhRun *run, GError **error)
{
    return mh_dump(login, selection, options, NULL, run, error);
}
