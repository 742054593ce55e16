#include "worker_pool.h"

#include "myhaul/load/apply/indexes.h"
#include "myhaul/server/cluster.h"
#include "myhaul/server/schema/listing.h"
#include "task.h"

#define BATCH_SIZE ((gsize)512 * 1024)
#define BYTES_PER_THREAD ((gsize)8 * 1024 * 1024)
/* A job graph keeps all its jobs in memory, so a long script gets a new graph after this many. */
#define MOST_JOBS 10000

struct MhWorkerPool {
    MhTaskContext shared;
    MhConn *lookup;
    guint64 defer_indexes_above;
    MhJobs *jobs;
    MhGate *index_gate;
    guint job_count;
    GHashTable *queues;    /* mh_inspect_key() to MhTableQueue */
    GPtrArray *deferred;   /* MhTableQueue: those with steps */
    MhTableQueue *current; /* that had the last rows */
    MhTask *batch;         /* that is being filled, or NULL */
    gboolean is_busy;
};

/* An exclusive task has priority, since the rest of its table's queue waits for it. */
static void
submit(MhWorkerPool *self, MhTask *task)
{
    mh_budget_charge(self->shared.budget, &task->queue->pending, task->bytes);
    self->is_busy = TRUE;
    self->job_count++;
    MhJob *job = mh_jobs_new_job(self->jobs, "run statements", mh_task_run, task, mh_task_end, task->is_exclusive,
                                 task->kind == MH_TASK_BUILD_INDEXES ? self->index_gate : NULL);
    mh_table_queue_submit(task->queue, self->jobs, job, task->is_exclusive);
}

static void
submit_batch(MhWorkerPool *self)
{
    if (self->batch != NULL)
        submit(self, g_steal_pointer(&self->batch));
}

/* The script has gone on to something else, so the table has most likely had all its rows. */
static void
leave_current(MhWorkerPool *self)
{
    MhTableQueue *queue = g_steal_pointer(&self->current);
    submit_batch(self);
    if (queue == NULL || !queue->awaits_indexes)
        return;
    queue->awaits_indexes = FALSE;
    submit(self, mh_task_new(&self->shared, queue, MH_TASK_BUILD_INDEXES,
                             mh_script_session_for_ddl(&queue->session, queue->table, FALSE)));
}

static gboolean
start_job_graph(MhWorkerPool *self, GError **error)
{
    g_clear_pointer(&self->jobs, mh_jobs_free);
    self->jobs = mh_jobs_new(self->shared.run->threads, self->shared.run->cancellable, self->shared.run->trace, error);
    if (self->jobs == NULL)
        return FALSE;
    self->index_gate = mh_jobs_new_gate(self->jobs, mh_index_builds_at_once(self->shared.run->threads));
    self->job_count = 0;
    return TRUE;
}

/* Waits while the workers are too far behind. */
static gboolean
make_room(MhWorkerPool *self, GError **error)
{
    if (!mh_budget_wait_for_room(self->shared.budget, error))
        return FALSE;
    if (self->job_count < MOST_JOBS)
        return TRUE;
    if (!mh_jobs_wait(self->jobs, error))
        return FALSE;
    GHashTableIter queues;
    gpointer queue = NULL;
    g_hash_table_iter_init(&queues, self->queues);
    while (g_hash_table_iter_next(&queues, NULL, &queue))
        ((MhTableQueue *)queue)->last_exclusive = ((MhTableQueue *)queue)->batches_done = NULL;
    return start_job_graph(self, error);
}

static char *
key_of(const MhWorkerPool *self, const MhObject *table)
{
    return mh_inspect_key(mh_conn_server(self->lookup), MH_OBJECT_TABLE, table->database, table->name);
}

MhTableQueue *
mh_worker_pool_find(const MhWorkerPool *self, const MhObject *table)
{
    const MhTableQueue *current = self->current;
    if (current != NULL && strcmp(current->table->name, table->name) == 0 &&
        strcmp(current->table->database, table->database) == 0)
        return self->current;
    g_autofree char *key = key_of(self, table);
    return g_hash_table_lookup(self->queues, key);
}

static MhTableQueue *
open_queue(MhWorkerPool *self, const MhObject *table)
{
    MhTableQueue *queue = mh_worker_pool_find(self, table);
    if (queue == NULL) {
        queue = g_new0(MhTableQueue, 1);
        queue->table = mh_object_new(MH_OBJECT_TABLE, table->database, table->name);
        g_free(queue->table->label);
        queue->table->label = g_strdup(table->label);
        g_hash_table_insert(self->queues, key_of(self, table), queue);
    }
    return queue;
}

void
mh_worker_pool_note_created(MhWorkerPool *self, const MhObject *table)
{
    leave_current(self);
    open_queue(self, table)->can_defer = TRUE;
}

gboolean
mh_worker_pool_is_busy(const MhWorkerPool *self, const MhObject *table)
{
    gboolean is_busy = self->is_busy || self->batch != NULL;
    if (table == NULL || !is_busy)
        return is_busy;
    const MhTableQueue *queue = mh_worker_pool_find(self, table);
    return queue != NULL && (queue == self->current || queue->last_exclusive != NULL || queue->batches_done != NULL);
}

gboolean
mh_worker_pool_wait_for_table(MhWorkerPool *self, const MhObject *table, GError **error)
{
    const MhTableQueue *queue = mh_worker_pool_find(self, table);
    if (queue != NULL && queue == self->current)
        leave_current(self);
    return queue == NULL || mh_budget_wait_for_group(self->shared.budget, &queue->pending, error);
}

/* The table's earlier tasks must end first, since they may alter it. */
static gboolean
inspect(MhWorkerPool *self, MhTableQueue *queue, GError **error)
{
    if (queue->concurrency != MH_CONCURRENCY_UNKNOWN)
        return TRUE;
    if (!mh_worker_pool_wait_for_table(self, queue->table, error))
        return FALSE;
    return mh_table_queue_inspect(queue, self->lookup, error);
}

gboolean
mh_worker_pool_can_take(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                        gboolean *can_take, GError **error)
{
    MhTableQueue *queue = open_queue(self, mh_script_subject(insert));
    if (!inspect(self, queue, error))
        return FALSE;
    *can_take = mh_table_queue_can_take(queue, insert, session);
    return TRUE;
}

/* With foreign_key_checks on, the server refuses to drop an index that another table's foreign key needs. */
static void
defer_indexes(MhWorkerPool *self, MhTableQueue *queue, const MhScriptSession *session)
{
    queue->can_defer = FALSE;
    g_autofree char *statement = mh_table_queue_plan_deferral(queue, self->lookup, !session->checks_foreign_keys);
    if (statement == NULL)
        return;
    submit_batch(self);
    queue->session = *session;
    queue->awaits_indexes = TRUE;
    g_ptr_array_add(self->deferred, queue);
    MhTask *task =
        mh_task_new(&self->shared, queue, MH_TASK_DROP_INDEXES, mh_script_session_for_ddl(session, queue->table, TRUE));
    mh_task_add(task, statement, strlen(statement), 0);
    submit(self, task);
}

gboolean
mh_worker_pool_insert(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                      GError **error)
{
    MhTableQueue *queue = open_queue(self, mh_script_subject(insert));
    /* With IGNORE or REPLACE, the order of the rows and the unique indexes decide which row stays. */
    gboolean allows_duplicates = insert->insert.duplicates != MH_DUPLICATES_FAIL;
    gboolean is_exclusive = allows_duplicates || queue->concurrency == MH_CONCURRENCY_ORDERED;
    if (queue != self->current || (allows_duplicates && queue->awaits_indexes))
        leave_current(self);
    self->current = queue;
    queue->can_defer &= !allows_duplicates;
    queue->bytes += insert->length;
    if (queue->can_defer && queue->bytes > self->defer_indexes_above)
        defer_indexes(self, queue, session);

    const MhTask *batch = self->batch;
    if (batch != NULL && (batch->is_exclusive != is_exclusive || batch->session.settings != session->settings ||
                          batch->session.database != session->database))
        submit_batch(self);
    if (self->batch == NULL) {
        if (!make_room(self, error))
            return FALSE;
        self->batch = mh_task_new(&self->shared, queue, MH_TASK_INSERT, *session);
    }
    self->batch->is_exclusive = is_exclusive;
    mh_task_add(self->batch, insert->text, insert->length, insert->line);
    if (self->batch->bytes >= MIN(BATCH_SIZE, mh_throttle_portion(self->shared.throttle)))
        submit_batch(self);
    return TRUE;
}

gboolean
mh_worker_pool_enqueue(MhWorkerPool *self, const MhObject *table, const MhScriptStatement *statement,
                       const MhScriptSession *session, GError **error)
{
    MhTableQueue *queue = open_queue(self, table);
    if (statement->verb == MH_VERB_TOGGLE_KEYS && !inspect(self, queue, error))
        return FALSE;
    /* DISABLE KEYS has an effect only on MyISAM and Aria. */
    if (statement->verb == MH_VERB_TOGGLE_KEYS && queue->concurrency != MH_CONCURRENCY_SERIAL &&
        queue->is_transactional)
        return TRUE;
    leave_current(self);
    if (statement->verb != MH_VERB_TOGGLE_KEYS) {
        queue->concurrency = MH_CONCURRENCY_UNKNOWN;
        queue->can_defer &= statement->verb == MH_VERB_ALTER && queue->steps == NULL;
    }
    MhTask *task = mh_task_new(&self->shared, queue, MH_TASK_STATEMENT, *session);
    mh_task_add(task, statement->text, statement->length, statement->line);
    submit(self, task);
    return make_room(self, error);
}

gboolean
mh_worker_pool_drain(MhWorkerPool *self, GError **error)
{
    leave_current(self);
    if (!self->is_busy)
        return TRUE;
    if (!mh_jobs_wait(self->jobs, error))
        return FALSE;
    MhWorker *worker = &self->shared.workers[0];
    MH_FOREACH (MhTableQueue, queue, self->deferred) {
        g_autoptr(MhTableSteps) steps = g_steal_pointer(&queue->steps);
        if (!queue->has_dropped_indexes || steps->foreign_keys->len == 0)
            continue;
        MhScriptSession session = mh_script_session_for_ddl(&queue->session, queue->table, FALSE);
        if (!mh_script_session_enter(&worker->session, worker->conn, &session, error))
            return FALSE;
        if (!mh_add_foreign_keys(self->shared.run, worker->conn, queue->table, steps, error))
            return mh_fail_while(error, "cannot add the foreign keys of %s", queue->table->label);
    }
    g_ptr_array_set_size(self->deferred, 0);
    self->is_busy = FALSE;
    return TRUE;
}

void
mh_worker_pool_forget_tables(MhWorkerPool *self)
{
    g_hash_table_remove_all(self->queues);
    /* A database may have been dropped and created again, which leaves a session without a current one. */
    for (guint i = 0; i < self->shared.run->threads; i++)
        self->shared.workers[i].session.database = NULL;
}

MhWorkerPool *
mh_worker_pool_new(MhConn *lookup, MhLoadLock *lock, MhChangedValues *changes, const MhLoadOptions *options,
                   const MhRun *run, GError **error)
{
    g_autoptr(GPtrArray) connections =
        mh_conn_open_many(mh_conn_server(lookup), MH_SESSION_SCRIPT, run->threads, lookup, error);
    if (connections == NULL)
        return NULL;
    MhBudgetLimits limits = { .bytes = run->threads * BYTES_PER_THREAD };
    /* Galera holds up every commit in the cluster for as long as an index is built. */
    gboolean keeps_indexes = options->weighs_indexes && mh_server_is_galera(mh_conn_server(lookup));
    g_autoptr(MhWorkerPool) self = g_new(MhWorkerPool, 1);
    *self = (MhWorkerPool){ .shared = { .run = run,
                                        .changes = changes,
                                        .throttle = options->throttle,
                                        .workers = g_new0(MhWorker, run->threads),
                                        .budget = mh_budget_new(limits, run->cancellable) },
                            .lookup = lookup,
                            .defer_indexes_above = keeps_indexes ? G_MAXUINT64 : options->defer_indexes_above,
                            .queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_table_queue_free),
                            .deferred = g_ptr_array_new() };
    for (guint i = 0; i < run->threads; i++) {
        self->shared.workers[i].conn = g_ptr_array_steal_index(connections, 0);
        if (!mh_load_lock_register(lock, self->shared.workers[i].conn, error))
            return NULL;
        if (!mh_conn_prepare_for_indexes(self->shared.workers[i].conn, run->threads, error))
            return NULL;
        if (!mh_reveal_warnings(self->shared.workers[i].conn, error))
            return NULL;
    }
    return start_job_graph(self, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_worker_pool_free(MhWorkerPool *self)
{
    g_clear_pointer(&self->jobs, mh_jobs_free);
    g_clear_pointer(&self->batch, mh_task_free);
    for (guint i = 0; i < self->shared.run->threads; i++)
        g_clear_pointer(&self->shared.workers[i].conn, mh_conn_free);
    g_free(self->shared.workers);
    g_ptr_array_unref(self->deferred);
    g_hash_table_unref(self->queues);
    mh_budget_free(self->shared.budget);
    g_free(self);
}
