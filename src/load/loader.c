/* Grows the load's job graph as events arrive: create, then chunks, then indexes. */
#include "loader.h"

#include "load/direct/direct.h"
#include "load/plan/special_rows.h"
#include "objects.h"
#include "sequences.h"

/* Each build sorts in the server's temporary directory. */
#define MOST_INDEX_BUILDS 4
/* Above any chunk: a table's indexes are best built while its pages are still in memory. */
#define FINISH_PRIORITY 1e15

typedef struct {
    MhTableLoad *table;
    MhChunk *chunk;
} ChunkJob;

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

void
mh_table_submit_chunk(MhTableLoad *self, MhChunk *chunk, double priority)
{
    const MhLoader *loader = self->loader;
    ChunkJob *data = g_new(ChunkJob, 1);
    *data = (ChunkJob){ self, mh_chunk_ref(chunk) };
    MhJob *job = mh_jobs_new_job(loader->jobs, run_chunk, data, chunk_job_free, priority, self->gate);
    mh_jobs_order(loader->jobs, loader->all_created, job);
    if (self->zero_length_job != NULL)
        mh_jobs_order(loader->jobs, self->zero_length_job, job);
    if (chunk->special.zero_length)
        self->zero_length_job = job;
    mh_jobs_order(loader->jobs, job, self->finish);
    mh_jobs_submit(loader->jobs, job);
}

static gboolean
run_finish(gpointer data, guint worker, GError **error)
{
    return mh_table_finish(data, connection_of(data, worker), error);
}

/* One that was imported has to wait for finish_imports(). */
static gboolean
run_finish_unless_imported(gpointer data, guint worker, GError **error)
{
    return ((const MhTableLoad *)data)->is_imported || run_finish(data, worker, error);
}

static gboolean
finish_imports(MhLoader *self, GError **error)
{
    /* Their connection makes room for the checkpoint's. */
    g_clear_pointer(&self->collations, mh_collations_free);
    if (!mh_direct_secure_imports(self, error))
        return FALSE;
    for (guint i = 0; i < self->tables->len; i++) {
        MhTableLoad *table = self->tables->pdata[i];
        if (table->is_imported)
            mh_jobs_run(self->jobs, run_finish, table, NULL, table->index_cost, self->index_gate);
    }
    return mh_jobs_wait(self->jobs, error) && mh_direct_publish_imports(self, error);
}

/* Rows wait for all tables: creating one locks those that its foreign keys name, and would wait for their chunks. */
static void
submit_tables(MhLoader *self)
{
    self->all_created = mh_jobs_new_job(self->jobs, NULL, NULL, NULL, 0, NULL);
    for (guint i = 0; i < self->tables->len; i++) {
        MhTableLoad *table = self->tables->pdata[i];
        mh_progress_expect(self->run->progress, table->table->bytes + (guint64)table->index_cost + 1);
        table->finish =
            mh_jobs_new_job(self->jobs, run_finish_unless_imported, table, NULL, FINISH_PRIORITY + table->index_cost,
                            table->steps != NULL ? self->index_gate : NULL);
        mh_jobs_order(self->jobs, self->all_created, table->finish);
        if (!table->table->has_rows)
            mh_jobs_submit(self->jobs, table->finish);
        if (table->target == NULL && !table->is_created && table->direct == NULL) {
            MhJob *create = mh_jobs_new_job(self->jobs, run_create, table, NULL, 0, NULL);
            mh_jobs_order(self->jobs, create, self->all_created);
            mh_jobs_submit(self->jobs, create);
        }
    }
    mh_jobs_submit(self->jobs, self->all_created);
}

static gboolean
report_obstacles(const MhLoader *self, GError **error)
{
    const GPtrArray *obstacles = self->obstacles;
    const char *outcome = self->restore->result.has_begun ? "Nothing more was changed" : "Nothing was changed";
    if (obstacles->len <= 1)
        return obstacles->len == 0 || mh_fail(error, MH_ERROR_USAGE, "%s. %s", (char *)obstacles->pdata[0], outcome);
    for (guint i = 0; i < obstacles->len && !self->restore->result.may_be_complete; i++)
        mh_log(self->run->log, MH_LOG_ERROR, "%s", (const char *)obstacles->pdata[i]);
    return mh_fail(error, MH_ERROR_USAGE, "%u obstacles stop the load on %s. %s", obstacles->len,
                   mh_server_address(self->server), outcome);
}

static gboolean
destroys_something(const MhLoader *self)
{
    for (guint i = 0; i < self->catalog->objects->len && !self->is_cleared; i++) {
        MhLoadAction action = mh_loader_action(self, self->catalog->objects->pdata[i]);
        if (action == MH_LOAD_REPLACE || action == MH_LOAD_TRUNCATE)
            return TRUE;
    }
    return self->options->empties_databases && !self->is_cleared;
}

static gboolean
enter_phase(const MhLoader *self, MhLoadPhase phase, GError **error)
{
    const MhLoadInput *input = &self->restore->input;
    return input->enter_phase == NULL || input->enter_phase(input->data, phase, self->catalog, error);
}

static gboolean
loader_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    MhLoadState *restore = self->restore;
    self->catalog = mh_catalog_ref(catalog);
    self->storage = storage;
    if (!enter_phase(self, MH_LOAD_PHASE_BEGIN, error))
        return FALSE;
    restore->result.attempts++;
    self->jobs = mh_jobs_new(self->run->threads, self->run->cancellable, error);
    if (self->jobs == NULL || !mh_preflight(self, error))
        return FALSE;
    if (restore->result.is_complete)
        return TRUE;
    self->index_gate = mh_jobs_new_gate(self->jobs, MOST_INDEX_BUILDS);
    if (!report_obstacles(self, error) ||
        (destroys_something(self) && !enter_phase(self, MH_LOAD_PHASE_DESTROY, error)) ||
        (!restore->result.has_begun && !enter_phase(self, MH_LOAD_PHASE_CHANGE, error)) ||
        !mh_lift_read_only(self, error) || !mh_begin_journal(self, error) || !mh_clear_the_way(self, error) ||
        !enter_phase(self, MH_LOAD_PHASE_FILL, error))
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
    mh_checksum_merge(&table->checksum, &chunk->checksum);
    mh_checksum_merge(&table->generated, &chunk->generated);
    return (double)left / (table->gate != NULL ? 1 : self->run->threads) + table->index_cost;
}

static gboolean
loader_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    MhTableLoad *table = g_hash_table_lookup(self->by_object, chunk->table);
    if (table == NULL)
        return TRUE;
    /* Of rows that come as they are dumped, this could not be known before. */
    g_autofree char *obstacle = mh_row_size_obstacle(table, chunk->checksum.largest_row);
    if (obstacle == NULL)
        obstacle = mh_special_rows_obstacle(table, &chunk->special);
    if (obstacle != NULL)
        return mh_fail(error, MH_ERROR_FAILED, "%s", obstacle);
    if (chunk->warning != NULL)
        mh_table_report_inexact(table, chunk->warning);

    double priority = remaining_path(self, table, chunk);
    if (table->direct != NULL)
        mh_direct_table_add_chunk(table->direct, chunk);
    else
        mh_table_submit_chunk(table, chunk, priority);
    return TRUE;
}

static gboolean
loader_table_end(MhConsumer *consumer, MhObject *object, G_GNUC_UNUSED GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    const MhTableLoad *table = g_hash_table_lookup(self->by_object, object);
    if (table != NULL && table->direct != NULL)
        mh_direct_table_submit(table->direct);
    if (table != NULL)
        mh_jobs_submit(self->jobs, table->finish);
    return TRUE;
}

/* One at a time: they take no time, and side by side they deadlock. */
static gboolean
add_constraints_and_programs(MhLoader *self, GError **error)
{
    for (guint i = 0; i < self->tables->len; i++)
        if (!mh_table_add_foreign_keys(self->tables->pdata[i], mh_loader_conn(self), error))
            return FALSE;
    return mh_create_programs(self, error);
}

static gboolean
loader_end(MhConsumer *consumer, GError **error)
{
    MhLoader *self = (MhLoader *)consumer;
    MhLoadState *restore = self->restore;
    if (!restore->result.is_complete) {
        if (!mh_jobs_wait(self->jobs, error) || !finish_imports(self, error) ||
            !add_constraints_and_programs(self, error) || !mh_advance_sequences(self, error) ||
            !mh_report_orphans(self, error) || !mh_set_read_only(self, error))
            return FALSE;
        if (self->options->direct)
            mh_direct_summarize(self);
        restore->result.differing_tables = atomic_load(&self->differing_tables);
        restore->result.is_complete = TRUE;
    }
    return mh_journal_remove(self->journal, mh_loader_conn(self), error) && mh_set_home_read_only(self, error) &&
           (restore->result.differing_tables == 0 ||
            mh_fail(error, MH_ERROR_DAMAGED,
                    "everything is loaded, but the tables named above differ from the source"));
}

static void
table_load_free(gpointer data)
{
    MhTableLoad *table = data;
    g_clear_pointer(&table->direct, mh_direct_table_free);
    g_free(table->fallback_reason);
    g_clear_pointer(&table->staged, mh_object_unref);
    g_clear_pointer(&table->definition, mh_table_def_free);
    g_clear_pointer(&table->steps, mh_table_steps_free);
    g_clear_pointer(&table->target, mh_object_unref);
    g_free(table->key);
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
    g_clear_pointer(&self->collations, mh_collations_free);
    g_clear_pointer(&self->owner, mh_conn_free);
    self->restore->result.steps += atomic_load(&self->steps);
    g_clear_pointer(&self->grants, mh_grants_free);
    g_clear_pointer(&self->existing, g_hash_table_unref);
    g_clear_pointer(&self->accounts, g_hash_table_unref);
    g_clear_pointer(&self->routine_grants, g_variant_unref);
    g_hash_table_unref(self->incoming);
    g_hash_table_unref(self->actions);
    g_ptr_array_unref(self->obstacles);
    for (gsize i = 0; i < MH_IDENTITY_PARTS; i++)
        g_free(self->identity[i]);
    g_clear_pointer(&self->journal, mh_journal_free);
    g_ptr_array_unref(self->abandoned);
    g_ptr_array_unref(self->aside);
    g_clear_pointer(&self->links, g_ptr_array_unref);
    g_hash_table_unref(self->by_object);
    g_ptr_array_unref(self->tables);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConsumer *
mh_loader_new(MhServer *server, const MhLoadOptions *options, MhLoadState *restore, const MhRun *run)
{
    MhLoader *self = g_new0(MhLoader, 1);
    self->consumer = (MhConsumer){ loader_begin, loader_chunk, loader_table_end, loader_end, loader_free };
    self->server = server;
    self->options = options;
    self->restore = restore;
    self->run = run;
    self->incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->actions = g_hash_table_new(NULL, NULL);
    self->obstacles = g_ptr_array_new_with_free_func(g_free);
    self->abandoned = g_ptr_array_new_with_free_func((GDestroyNotify)mh_journal_free);
    self->aside = mh_object_list_new();
    self->tables = g_ptr_array_new_with_free_func(table_load_free);
    self->by_object = g_hash_table_new(NULL, NULL);
    pthread_mutex_init(&self->lock, NULL);
    return &self->consumer;
}

MhLoadPlan *
mh_load_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options, MhLoadState *restore,
                 const MhRun *run, GError **error)
{
    g_autoptr(MhConsumer) consumer = mh_loader_new(server, options, restore, run);
    MhLoader *loader = (MhLoader *)consumer;
    loader->catalog = mh_catalog_ref(catalog);
    loader->is_dry = TRUE;
    if (!mh_preflight(loader, error))
        return NULL;
    GHashTableIter existing;
    gpointer value = NULL;
    g_hash_table_iter_init(&existing, loader->existing);
    while (g_hash_table_iter_next(&existing, NULL, &value)) {
        const MhObject *other = value;
        if (mh_loader_sweeps(loader, other->database, other->kind, other->name))
            mh_log(run->log, MH_LOG_WARNING, "--drop-database would drop %s, which the dump does not have",
                   other->label);
    }
    MhLoadPlan *self = g_new(MhLoadPlan, 1);
    *self = (MhLoadPlan){ g_hash_table_ref(loader->actions), g_ptr_array_ref(loader->obstacles), loader->resumes,
                          g_ptr_array_new_with_free_func(g_free) };
    for (guint i = 0; options->direct && i < loader->tables->len; i++)
        g_ptr_array_add(self->ways, mh_direct_describe(loader->tables->pdata[i]));
    return self;
}

void
mh_load_plan_free(MhLoadPlan *self)
{
    g_hash_table_unref(self->actions);
    g_ptr_array_unref(self->obstacles);
    g_ptr_array_unref(self->ways);
    g_free(self);
}
