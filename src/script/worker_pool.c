#include "myhaul/base/bytes.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/listing.h"
#include "myhaul/server/retry.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"
#include "table_queue.h"

#define BATCH_SIZE ((gsize)512 * 1024)
#define BYTES_PER_THREAD ((gsize)8 * 1024 * 1024)
#define MOST_INDEX_BUILDS 4
/* A graph keeps its jobs, so a long script needs one after another. */
#define MOST_JOBS 10000
/* For statements of ours, after the script's own settings. */
#define OWN_SETTINGS                                                                                                   \
    ", character_set_client = utf8mb4, character_set_connection = utf8mb4, sql_mode = '" MH_SQL_MODE "'"

typedef enum {
    ROWS,
    STRIP, /* takes the indexes off, or leaves them if the server refuses */
    INDEXES,
    STATEMENT,
} Work;

typedef struct {
    MhWorkerPool *lanes;
    MhTableQueue *lane;
    Work work;
    MhScriptSession session;
    gboolean is_alone;
    GPtrArray *texts; /* GString */
    GArray *lines;    /* guint64, for each */
    gsize bytes;
    guint64 rows;
    guint failed; /* the text that did */
} Task;

typedef struct {
    MhConn *conn;
    MhScriptSession session;
} Worker;

struct MhWorkerPool {
    MhConn *side;
    MhChanges *changes;
    guint64 defer_indexes_above;
    const MhRun *run;
    Worker *workers;
    MhJobs *jobs;
    MhGate *index_gate;
    guint job_count;
    GHashTable *by_key;    /* mh_inspect_key() to MhTableQueue */
    GPtrArray *deferred;   /* MhTableQueue: those with steps */
    MhTableQueue *current; /* that had the last rows */
    Task *batch;           /* that is being filled, or NULL */
    gboolean is_busy;
    MhBudget *budget; /* of the tasks that have not ended */
};

gboolean
mh_run_in_charset(MhConn *conn, const char *charset, const char *utf8, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return mh_charset_encode(charset != NULL ? charset : "utf8mb4", utf8, text)
               ? mh_conn_run_text(conn, text, error)
               : mh_fail(error, MH_ERROR_FAILED, "the script's character set, %s, cannot spell %s", charset, utf8);
}

static gboolean
enter(Worker *worker, const MhScriptSession *session, GError **error)
{
    g_autofree char *use = session->database != NULL ? mh_sql("USE %N", session->database) : NULL;
    if ((worker->session.settings != session->settings && !mh_conn_run(worker->conn, error, "%s", session->settings)) ||
        (use != NULL && worker->session.database != session->database &&
         !mh_run_in_charset(worker->conn, session->charset, use, error)))
        return FALSE;
    const char *database = use != NULL ? session->database : worker->session.database;
    worker->session = *session;
    worker->session.database = database;
    return TRUE;
}

static MhScriptSession
own_session(const MhTableQueue *lane, gboolean checks_foreign_keys)
{
    g_autofree char *settings =
        g_strdup_printf("%s" OWN_SETTINGS ", foreign_key_checks = %d", lane->session.settings, checks_foreign_keys);
    return (MhScriptSession){ .settings = g_intern_string(settings),
                              .database = g_intern_string(lane->table->database),
                              .checks_foreign_keys = checks_foreign_keys };
}

static gboolean
inspect_text(const Task *task, guint index, MhConn *conn, GError **error)
{
    if (mh_conn_warning_count(conn) == 0)
        return TRUE;
    const GString *text = task->texts->pdata[index];
    const MhRanStatement ran = { mh_lexer_start_in(text->str, text->len, task->session.dialect),
                                 g_array_index(task->lines, guint64, index), task->lane->table, task->session.charset };
    return mh_changes_inspect(task->lanes->changes, conn, &ran, error);
}

static gboolean
attempt_task(MhConn *conn, gpointer data, GError **error)
{
    Task *task = data;
    MhTableQueue *lane = task->lane;
    gboolean is_transaction = task->work == ROWS && lane->is_transactional && task->texts->len > 1;
    gboolean is_done = !is_transaction || mh_conn_run(conn, error, "BEGIN");
    task->rows = 0;
    for (guint i = 0; is_done && i < task->texts->len; i++) {
        is_done = mh_conn_run_text(conn, task->texts->pdata[task->failed = i], error);
        task->rows += is_done && task->work == ROWS ? mh_conn_affected_rows(conn) : 0;
        is_done = is_done && inspect_text(task, i, conn, error);
    }
    if (is_transaction)
        is_done = mh_conn_run(conn, is_done ? error : NULL, is_done ? "COMMIT" : "ROLLBACK") && is_done;
    return is_done;
}

static gboolean
alter(const MhWorkerPool *self, const MhTableQueue *lane, MhConn *conn, const GString *clauses, const char *suffix,
      GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER TABLE %O %s%s", lane->table, clauses->str, suffix);
    return mh_run_ddl(self->run, conn, statement, error);
}

static gboolean
build_indexes(const Task *task, MhConn *conn, GError **error)
{
    const MhTableQueue *lane = task->lane;
    for (guint i = 0; lane->is_stripped && i < lane->steps->index_clauses->len; i++)
        if (!alter(task->lanes, lane, conn, lane->steps->index_clauses->pdata[i], "", error))
            return mh_fail_while(error, "cannot build the indexes of %s", lane->table->label);
    if (lane->is_stripped)
        mh_log(task->lanes->run->log, MH_LOG_DETAIL, "loaded %s: indexes built afterwards", lane->table->label);
    return !lane->is_stripped || mh_conn_run(conn, error, "ANALYZE TABLE %O", lane->table);
}

static gboolean
run_task(gpointer data, guint index, GError **error)
{
    Task *task = data;
    const MhRun *run = task->lanes->run;
    MhConn *conn = task->lanes->workers[index].conn;
    g_autoptr(GError) failure = NULL;
    if (!enter(&task->lanes->workers[index], &task->session, error))
        return FALSE;
    if (task->work == INDEXES)
        return build_indexes(task, conn, error);
    /* What cannot be rolled back cannot be tried again. */
    gboolean is_done = task->work != ROWS || task->lane->is_transactional
                           ? mh_retry(run, conn, attempt_task, task, &failure)
                           : attempt_task(conn, task, &failure);
    if (task->work == STRIP) {
        task->lane->is_stripped = is_done;
        if (!is_done && mh_error_is_refusal(failure))
            mh_log(run->log, MH_LOG_DETAIL, "%s keeps its indexes: %s", task->lane->table->label, failure->message);
        return is_done || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
    }
    mh_progress_advance(run->progress, (gint64)task->bytes, (gint64)task->rows, (gint64)task->bytes);
    return mh_propagate(&failure, error) ||
           mh_fail_while(error, "line %" G_GUINT64_FORMAT ", of %s", g_array_index(task->lines, guint64, task->failed),
                         task->lane->table->label);
}

static Task *
task_new(MhWorkerPool *lanes, MhTableQueue *lane, Work work, MhScriptSession session)
{
    Task *self = g_new(Task, 1);
    *self = (Task){ lanes,
                    lane,
                    work,
                    session,
                    TRUE,
                    g_ptr_array_new_with_free_func(mh_string_free),
                    .lines = g_array_new(FALSE, FALSE, sizeof(guint64)) };
    return self;
}

static void
task_add(Task *self, const char *text, gsize length, guint64 line)
{
    g_ptr_array_add(self->texts, g_string_new_len(text, (gssize)length));
    g_array_append_val(self->lines, line);
    self->bytes += length;
}

static void
task_free(Task *self)
{
    g_ptr_array_unref(self->texts);
    g_array_unref(self->lines);
    g_free(self);
}

static void
task_end(gpointer data)
{
    Task *self = data;
    mh_budget_release(self->lanes->budget, &self->lane->pending, self->bytes);
    task_free(self);
}

/* What runs alone comes first, since all the rest of its lane waits for it. */
static void
submit(MhWorkerPool *self, Task *task)
{
    MhTableQueue *lane = task->lane;
    gboolean is_alone = task->is_alone;
    mh_budget_charge(self->budget, &lane->pending, task->bytes);
    self->is_busy = TRUE;
    self->job_count++;
    MhJob *job = mh_jobs_new_job(self->jobs, run_task, task, task_end, is_alone,
                                 task->work == INDEXES ? self->index_gate : NULL);
    if (lane->fence != NULL)
        mh_jobs_order(self->jobs, lane->fence, job);
    if (!is_alone && lane->gather == NULL)
        lane->gather = mh_jobs_new_job(self->jobs, NULL, NULL, NULL, 0, NULL);
    if (!is_alone) {
        mh_jobs_order(self->jobs, job, lane->gather);
    } else if (lane->gather != NULL) {
        mh_jobs_order(self->jobs, lane->gather, job);
        mh_jobs_submit(self->jobs, g_steal_pointer(&lane->gather));
    }
    lane->fence = is_alone ? job : lane->fence;
    mh_jobs_submit(self->jobs, job);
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
    MhTableQueue *lane = g_steal_pointer(&self->current);
    submit_batch(self);
    if (lane != NULL && lane->awaits_indexes)
        submit(self, task_new(self, lane, INDEXES, own_session(lane, FALSE)));
    if (lane != NULL)
        lane->awaits_indexes = FALSE;
}

static gboolean
renew_jobs(MhWorkerPool *self, GError **error)
{
    if (self->job_count < MOST_JOBS)
        return TRUE;
    MhJobs *fresh =
        mh_jobs_wait(self->jobs, error) ? mh_jobs_new(self->run->threads, self->run->cancellable, error) : NULL;
    if (fresh == NULL)
        return FALSE;
    mh_jobs_free(self->jobs);
    self->jobs = fresh;
    self->index_gate = mh_jobs_new_gate(fresh, MOST_INDEX_BUILDS);
    self->job_count = 0;
    GHashTableIter lanes;
    gpointer lane = NULL;
    g_hash_table_iter_init(&lanes, self->by_key);
    while (g_hash_table_iter_next(&lanes, NULL, &lane))
        ((MhTableQueue *)lane)->fence = ((MhTableQueue *)lane)->gather = NULL;
    return TRUE;
}

static void
lane_free(gpointer data)
{
    MhTableQueue *lane = data;
    mh_object_unref(lane->table);
    g_clear_pointer(&lane->definition, mh_table_def_free);
    g_clear_pointer(&lane->text, mh_string_free);
    g_clear_pointer(&lane->steps, mh_table_steps_free);
    g_free(lane);
}

static char *
key_of(const MhWorkerPool *self, const MhObject *table)
{
    return mh_inspect_key(mh_conn_server(self->side), MH_OBJECT_TABLE, table->database, table->name);
}

static MhTableQueue *
find_lane(const MhWorkerPool *self, const MhObject *table)
{
    const MhTableQueue *current = self->current;
    if (current != NULL && strcmp(current->table->name, table->name) == 0 &&
        strcmp(current->table->database, table->database) == 0)
        return self->current;
    g_autofree char *key = key_of(self, table);
    return g_hash_table_lookup(self->by_key, key);
}

static MhTableQueue *
open_lane(MhWorkerPool *self, const MhObject *table)
{
    MhTableQueue *lane = find_lane(self, table);
    if (lane == NULL) {
        lane = g_new0(MhTableQueue, 1);
        lane->table = mh_object_new(MH_OBJECT_TABLE, table->database, table->name);
        g_hash_table_insert(self->by_key, key_of(self, table), lane);
    }
    return lane;
}

void
mh_worker_pool_adopt(MhWorkerPool *self, const MhObject *table)
{
    leave_current(self);
    open_lane(self, table)->is_adopted = TRUE;
}

gboolean
mh_worker_pool_have(const MhWorkerPool *self, const MhObject *table)
{
    return table != NULL ? find_lane(self, table) != NULL : self->is_busy || self->batch != NULL;
}

gboolean
mh_worker_pool_are_at(const MhWorkerPool *self, const MhObject *table)
{
    const MhTableQueue *lane = find_lane(self, table);
    return lane != NULL && mh_worker_pool_have(self, NULL) &&
           (lane == self->current || lane->fence != NULL || lane->gather != NULL);
}

gboolean
mh_worker_pool_hold_keys(const MhWorkerPool *self, const MhObject *table)
{
    const MhTableQueue *lane = find_lane(self, table);
    return lane != NULL && lane->steps != NULL && lane->steps->foreign_keys->len > 0;
}

gboolean
mh_worker_pool_await(MhWorkerPool *self, const MhObject *table, GError **error)
{
    const MhTableQueue *lane = find_lane(self, table);
    if (lane != NULL && lane == self->current)
        leave_current(self);
    return lane == NULL || mh_budget_wait_for_group(self->budget, &lane->pending, error);
}

gboolean
mh_worker_pool_judge(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                     gboolean *fits, GError **error)
{
    MhTableQueue *lane = open_lane(self, insert->objects->pdata[0]);
    if (lane->pace == MH_CONCURRENCY_UNKNOWN &&
        (!mh_worker_pool_await(self, lane->table, error) || !mh_table_queue_inspect(lane, self->side, error)))
        return FALSE;
    /* A REPLACE deletes, which may cascade. */
    *fits = lane->pace != MH_CONCURRENCY_SERIAL && (!lane->has_odd_defaults || insert->insert.columns == NULL) &&
            !(session->checks_foreign_keys && (mh_table_def_has(lane->definition, MH_ELEMENT_FOREIGN_KEY) ||
                                               insert->insert.duplicates == MH_DUPLICATES_REPLACE)) &&
            mh_script_rows_are_plain(insert, mh_table_queue_counter_place(lane, insert));
    return TRUE;
}

/* With the checks on, the server keeps an index that another table's foreign key needs. */
static void
defer_indexes(MhWorkerPool *self, MhTableQueue *lane, const MhScriptSession *session)
{
    lane->is_adopted = FALSE;
    g_autoptr(GString) statement = mh_table_queue_plan_deferral(lane, self->side, !session->checks_foreign_keys);
    if (statement == NULL)
        return;
    submit_batch(self);
    lane->session = *session;
    lane->awaits_indexes = TRUE;
    g_ptr_array_add(self->deferred, lane);
    Task *task = task_new(self, lane, STRIP, own_session(lane, TRUE));
    task_add(task, statement->str, statement->len, 0);
    submit(self, task);
}

gboolean
mh_worker_pool_insert(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                      GError **error)
{
    MhTableQueue *lane = open_lane(self, insert->objects->pdata[0]);
    /* Which row wins is a matter of their order, and of the unique keys. */
    gboolean has_rivals = insert->insert.duplicates != MH_DUPLICATES_FAIL;
    gboolean is_alone = has_rivals || lane->pace == MH_CONCURRENCY_ORDERED;
    if (lane != self->current || (has_rivals && lane->awaits_indexes))
        leave_current(self);
    self->current = lane;
    lane->is_adopted &= !has_rivals;
    lane->bytes += insert->length;
    if (lane->is_adopted && lane->bytes > self->defer_indexes_above)
        defer_indexes(self, lane, session);

    const Task *batch = self->batch;
    if (batch != NULL && (batch->is_alone != is_alone || batch->session.settings != session->settings ||
                          batch->session.database != session->database))
        submit_batch(self);
    if (self->batch == NULL && !(mh_budget_wait_for_room(self->budget, error) && renew_jobs(self, error)))
        return FALSE;
    if (self->batch == NULL)
        self->batch = task_new(self, lane, ROWS, *session);
    self->batch->is_alone = is_alone;
    task_add(self->batch, insert->text, insert->length, insert->line);
    if (self->batch->bytes >= BATCH_SIZE)
        submit_batch(self);
    return TRUE;
}

gboolean
mh_worker_pool_follow(MhWorkerPool *self, const MhObject *table, const MhScriptStatement *statement,
                      const MhScriptSession *session, GError **error)
{
    MhTableQueue *lane = open_lane(self, table);
    if (statement->verb == MH_VERB_KEYS && lane->pace == MH_CONCURRENCY_UNKNOWN &&
        (!mh_worker_pool_await(self, table, error) || !mh_table_queue_inspect(lane, self->side, error)))
        return FALSE;
    /* Only MyISAM and Aria have a use for these. */
    if (statement->verb == MH_VERB_KEYS && lane->pace != MH_CONCURRENCY_SERIAL && lane->is_transactional)
        return TRUE;
    leave_current(self);
    if (statement->verb != MH_VERB_KEYS) {
        lane->pace = MH_CONCURRENCY_UNKNOWN;
        lane->is_adopted &= statement->verb == MH_VERB_ALTER && lane->steps == NULL;
    }
    Task *task = task_new(self, lane, STATEMENT, *session);
    task_add(task, statement->text, statement->length, statement->line);
    submit(self, task);
    return mh_budget_wait_for_room(self->budget, error) && renew_jobs(self, error);
}

gboolean
mh_worker_pool_drain(MhWorkerPool *self, GError **error)
{
    leave_current(self);
    if (!self->is_busy)
        return TRUE;
    if (!mh_jobs_wait(self->jobs, error))
        return FALSE;
    /* One at a time: they take no time, and side by side they deadlock. */
    for (guint i = 0; i < self->deferred->len; i++) {
        MhTableQueue *lane = self->deferred->pdata[i];
        g_autoptr(MhTableSteps) steps = g_steal_pointer(&lane->steps);
        MhScriptSession session = own_session(lane, FALSE);
        if (lane->is_stripped && steps->foreign_keys->len > 0 &&
            (!enter(self->workers, &session, error) ||
             !alter(self, lane, self->workers->conn, steps->foreign_keys, ", ALGORITHM=INPLACE", error)))
            return mh_fail_while(error, "cannot add the foreign keys of %s", lane->table->label);
    }
    g_ptr_array_set_size(self->deferred, 0);
    self->is_busy = FALSE;
    return TRUE;
}

void
mh_worker_pool_forget(MhWorkerPool *self)
{
    g_hash_table_remove_all(self->by_key);
    /* A database of the same name may be another by now. */
    for (guint i = 0; i < self->run->threads; i++)
        self->workers[i].session.database = NULL;
}

MhWorkerPool *
mh_worker_pool_new(MhConn *side, MhChanges *changes, guint64 defer_indexes_above, const MhRun *run, GError **error)
{
    g_autoptr(GPtrArray) connections =
        mh_conn_open_many(mh_conn_server(side), MH_SESSION_SCRIPT, run->threads, side, error);
    for (guint i = 0; connections != NULL && i < connections->len; i++)
        if (!mh_conn_prepare_for_indexes(connections->pdata[i], run->threads, error) ||
            !mh_reveal_warnings(connections->pdata[i], error))
            return NULL;
    MhJobs *jobs = connections != NULL ? mh_jobs_new(run->threads, run->cancellable, error) : NULL;
    if (jobs == NULL)
        return NULL;
    MhWorkerPool *self = g_new(MhWorkerPool, 1);
    *self = (MhWorkerPool){ side,
                            changes,
                            defer_indexes_above,
                            run,
                            g_new0(Worker, run->threads),
                            jobs,
                            mh_jobs_new_gate(jobs, MOST_INDEX_BUILDS),
                            .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, lane_free),
                            .deferred = g_ptr_array_new() };
    for (guint i = 0; i < run->threads; i++)
        self->workers[i].conn = g_ptr_array_steal_index(connections, 0);
    self->budget = mh_budget_new((MhBudgetLimits){ .bytes = run->threads * BYTES_PER_THREAD }, run->cancellable);
    return self;
}

void
mh_worker_pool_free(MhWorkerPool *self)
{
    mh_jobs_free(self->jobs);
    g_clear_pointer(&self->batch, task_free);
    for (guint i = 0; i < self->run->threads; i++)
        mh_conn_free(self->workers[i].conn);
    g_free(self->workers);
    g_ptr_array_unref(self->deferred);
    g_hash_table_unref(self->by_key);
    mh_budget_free(self->budget);
    g_free(self);
}
