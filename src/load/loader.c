/* Grows the load's job graph as events arrive: create, then chunks, then indexes. */
#include "loader.h"

#include "myhaul/inspect.h"

/* Each build sorts in the server's temporary directory. */
#define MOST_INDEX_BUILDS 4
/* Above any chunk: a table's indexes are best built while its pages are still in memory. */
#define FINISH_PRIORITY 1e15

typedef struct {
    MhTableLoad *table;
    MhChunk *chunk;
} ChunkJob;

const MhObject *
mh_loader_existing(const MhLoader *self, const MhObject *object)
{
    g_autofree char *key = mh_inspect_key(self->server, object->kind, object->database, object->name);
    return g_hash_table_lookup(self->existing, key);
}

static MhConn *
connection_of(const MhTableLoad *table, guint worker)
{
    return table->loader->connections->pdata[worker];
}

static gboolean
run_create(gpointer data, guint worker, GError **error)
{
    return mh_table_create(data, connection_of(data, worker), error);
}

static gboolean
run_chunk(gpointer data, guint worker, GError **error)
{
    const ChunkJob *job = data;
    return mh_table_load_chunk(job->table, connection_of(job->table, worker), job->chunk, error);
}

static void
chunk_job_free(gpointer data)
{
    mh_chunk_unref(((ChunkJob *)data)->chunk);
    g_free(data);
}

static gboolean
run_finish(gpointer data, guint worker, GError **error)
{
    return mh_table_finish(data, connection_of(data, worker), error);
}

static gboolean
prepare_session(const MhLoader *self, MhConn *conn, gboolean creates_tables, GError **error)
{
    if (self->options->skip_binlog && mh_server_variable_is_on(self->server, "log_bin") &&
        !mh_conn_run(conn, error, "SET sql_log_bin = 0"))
        return mh_fail_while(error, "cannot honour --skip-binlog");
    /* The source may hold rows that break its own CHECKs. */
    if (creates_tables && mh_server_variable(self->server, "check_constraint_checks") != NULL &&
        !mh_conn_run(conn, error, "SET check_constraint_checks = 0"))
        return FALSE;

    /* Older servers print no COLLATE where they mean utf8mb4_general_ci, which newer ones would take otherwise. */
    const MhOrigin *origin = &self->catalog->origin;
    if (creates_tables && mh_server_variable(self->server, "default_collation_for_utf8mb4") != NULL &&
        (strcmp(origin->flavor, "mariadb") == 0 || g_str_has_prefix(origin->version, "5.")))
        return mh_conn_run(conn, error, "SET default_collation_for_utf8mb4 = utf8mb4_general_ci") ||
               mh_fail_while(error, "cannot keep the collations of a dump from %s", origin->version);
    return TRUE;
}

static gboolean
connect_workers(MhLoader *self, GError **error)
{
    self->connections = mh_conn_open_many(self->server, MH_SESSION_WRITE, self->run->threads, NULL, error);
    if (self->connections == NULL)
        return FALSE;
    const MhObject *first = self->catalog->objects->pdata[0];
    for (guint i = 0; i < self->connections->len; i++)
        if (!prepare_session(self, self->connections->pdata[i], first->definition != NULL, error))
            return FALSE;
    return TRUE;
}

/* Rows wait for all tables: creating one locks those that its foreign keys name, and would wait for their chunks. */
static void
submit_tables(MhLoader *self)
{
    self->all_created = mh_jobs_new_job(self->jobs, NULL, NULL, NULL, 0, NULL);
    for (guint i = 0; i < self->tables->len; i++) {
        MhTableLoad *table = self->tables->pdata[i];
        mh_progress_expect(self->run->progress, table->table->bytes + (guint64)table->index_cost + 1);
        table->finish = mh_jobs_new_job(self->jobs, run_finish, table, NULL, FINISH_PRIORITY + table->index_cost,
                                        table->steps != NULL ? self->index_gate : NULL);
        mh_jobs_order(self->jobs, self->all_created, table->finish);
        if (!table->table->has_rows)
            mh_jobs_submit(self->jobs, table->finish);
        if (table->target == NULL) {
            MhJob *create = mh_jobs_new_job(self->jobs, run_create, table, NULL, 0, NULL);
            mh_jobs_order(self->jobs, create, self->all_created);
            mh_jobs_submit(self->jobs, create);
        }
    }
    mh_jobs_submit(self->jobs, self->all_created);
}

static gboolean
loader_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    self->storage = storage;
    if (!connect_workers(self, error))
        return FALSE;
    self->jobs = mh_jobs_new(self->run->threads, self->run->cancellable, error);
    if (self->jobs == NULL)
        return FALSE;
    self->index_gate = mh_jobs_new_gate(self->jobs, MOST_INDEX_BUILDS);

    MhConn *conn = self->connections->pdata[0];
    self->existing = mh_inspect_existing(conn, catalog->objects, error);
    if (self->existing == NULL || !mh_preflight(self, conn, error) || !mh_plan_tables(self, conn, error) ||
        !mh_drop_existing(self, conn, error) || !mh_create_databases_and_sequences(self, conn, error))
        return FALSE;
    submit_tables(self);
    return TRUE;
}

/* The time from this chunk to the table's end, so that the longest path is begun first. */
static double
remaining_path(MhLoader *self, MhTableLoad *table, const MhChunk *chunk)
{
    MH_LOCK_SCOPE(&self->lock);
    guint64 left = table->table->bytes - MIN(table->bytes_seen, table->table->bytes);
    table->bytes_seen += chunk->bytes;
    mh_tally_merge(&table->tally, &chunk->tally);
    mh_tally_merge(&table->generated, &chunk->generated);
    return (double)left / (table->gate != NULL ? 1 : self->run->threads) + table->index_cost;
}

static gboolean
loader_chunk(MhConsumer *consumer, MhChunk *chunk, G_GNUC_UNUSED GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    MhTableLoad *table = g_hash_table_lookup(self->by_object, chunk->table);
    if (chunk->warning != NULL)
        mh_log(self->run->log, MH_LOG_WARNING, "%s: %s", chunk->table->label, chunk->warning);

    ChunkJob *data = g_new(ChunkJob, 1);
    *data = (ChunkJob){ table, mh_chunk_ref(chunk) };
    MhJob *job =
        mh_jobs_new_job(self->jobs, run_chunk, data, chunk_job_free, remaining_path(self, table, chunk), table->gate);
    mh_jobs_order(self->jobs, self->all_created, job);
    mh_jobs_order(self->jobs, job, table->finish);
    mh_jobs_submit(self->jobs, job);
    return TRUE;
}

static gboolean
loader_table_end(MhConsumer *consumer, MhObject *object, G_GNUC_UNUSED GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    const MhTableLoad *table = g_hash_table_lookup(self->by_object, object);
    mh_jobs_submit(self->jobs, table->finish);
    return TRUE;
}

/* One at a time: they take no time, and side by side they deadlock. */
static gboolean
add_constraints_and_programs(MhLoader *self, GError **error)
{
    MhConn *conn = self->connections->pdata[0];
    for (guint i = 0; i < self->tables->len; i++)
        if (!mh_table_add_foreign_keys(self->tables->pdata[i], conn, error))
            return FALSE;
    return mh_create_programs(self, conn, error);
}

static gboolean
loader_end(MhConsumer *consumer, GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    if (mh_jobs_wait(self->jobs, error) && add_constraints_and_programs(self, error))
        return atomic_load(&self->differing_tables) == 0 ||
               mh_fail(error, MH_ERROR_DAMAGED, "everything is loaded, but the generated columns named above differ");
    const MhObject *first = self->catalog->objects->pdata[0];
    return mh_fail_hint(error, "The restore is incomplete: when the cause is removed, %s",
                        first->definition != NULL ? "load again with --drop-table" : "empty the tables and load again");
}

static void
table_load_free(gpointer data)
{
    MhTableLoad *table = data;
    g_clear_pointer(&table->definition, mh_table_def_free);
    g_clear_pointer(&table->steps, mh_table_steps_free);
    g_clear_pointer(&table->target, mh_object_unref);
    g_free(table->converted);
    g_free(table->doubt);
    g_free(table);
}

static void
loader_free(MhConsumer *consumer)
{
    MhLoader *self = (MhLoader *)consumer;
    g_clear_pointer(&self->jobs, mh_jobs_free);
    g_clear_pointer(&self->connections, g_ptr_array_unref);
    g_clear_pointer(&self->existing, g_hash_table_unref);
    g_hash_table_unref(self->by_object);
    g_ptr_array_unref(self->tables);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConsumer *
mh_loader_new(MhServer *server, const MhLoadOptions *options, const MhRun *run)
{
    MhLoader *self = g_new0(MhLoader, 1);
    self->consumer = (MhConsumer){ loader_begin, loader_chunk, loader_table_end, loader_end, loader_free };
    self->server = server;
    self->options = options;
    self->run = run;
    self->tables = g_ptr_array_new_with_free_func(table_load_free);
    self->by_object = g_hash_table_new(NULL, NULL);
    pthread_mutex_init(&self->lock, NULL);
    return &self->consumer;
}
