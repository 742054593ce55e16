/* Builds a table's tablespaces, and has the server import them. The table passes the stages in order, each as any
 * number of jobs. After any failure it is dropped and goes through SQL, where a fault of the dump or the server shows
 * in the usual way.
 *
 * A stored table starts once all its chunks are known. One that comes from a server or a pipe starts with its first
 * chunk, and STAGE_ROWS then lasts until its end, or a failure. Such chunks come only once, so:
 *   - Each is copied to the load's stash as it arrives. A second pass, SQL, or a later attempt reads it from there.
 *   - It leaves the stash when the journal vouches for its rows, and no sooner.
 *   - It stays in memory until its job has run, which holds the producer back. That job is never kept waiting for a
 *     later chunk, since the producer may be waiting for that very memory. */
#include "direct.h"
#include "generated.h"
#include "load/plan/steps.h"
#include "myhaul/io/stash.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/server/connection/errors.h"
#include "read_back.h"
#include "tablespaces.h"

/* Priorities, each above the start of any table, so that few are under way at a time. What one worker has to do alone
 * comes first, and what little waits for comes last, so that it keeps the others busy meanwhile. */
#define READING_BACK 1e14
#define BUILDING 2e14
#define ALONE 3e14
/* Further tables whose rows are still arriving wait in the stash, where they hold no memory and no files. */
#define OPEN_TABLES_PER_THREAD 2

typedef enum {
    STAGE_EXPORT,
    STAGE_BEGIN,
    STAGE_ROWS,
    STAGE_STEPS, /* and one more for each further MhTablespaceStep */
    STAGE_READ_BACK = STAGE_STEPS + MH_TABLESPACES_STEPS,
    STAGE_ACCEPT,
} Stage;

struct MhImport {
    MhTableLoad *load;
    MhJob *done; /* a milestone that waits for every stage and for the table's end, and owns this */
    Stage stage;
    gboolean sorts_rows;
    MhTablespaces *tablespaces;
    MhReadBack *read_back;

    pthread_mutex_t lock; /* for the rest */
    GPtrArray *chunks;    /* MhChunk, as they have arrived */
    gboolean has_started;
    gboolean has_ended;
    gboolean has_fallen_back;
    MhJob *after_rows;  /* not yet submitted, while STAGE_ROWS takes further chunks; otherwise NULL */
    guint64 rows_given; /* to the jobs of that stage */
    char *failure;
    gboolean lacks_copies; /* the stash has refused a chunk, so those in `chunks` keep their content */
    MhProgressTotals shown;
};

typedef struct {
    MhImport *import;
    guint number;
    MhChunk *chunk;    /* these two in STAGE_ROWS */
    guint64 first_row; /* the rows that have arrived before it */
} Task;

static void
import_free(gpointer data)
{
    MhImport *self = data;
    g_clear_pointer(&self->read_back, mh_read_back_free);
    mh_tablespaces_free(self->tablespaces);
    g_ptr_array_unref(self->chunks);
    pthread_mutex_destroy(&self->lock);
    g_free(self->failure);
    g_free(self);
}

static void
task_free(gpointer data)
{
    Task *task = data;
    g_clear_pointer(&task->chunk, mh_chunk_unref);
    g_free(task);
}

/* A file's hash is checked as it ends, which is long before the server sees any of its rows. */
static gboolean
build_chunk(MhImport *self, const MhChunk *chunk, guint64 first_row, MhConn *conn, GError **error)
{
    MhLoadAttempt *attempt = self->load->attempt;
    /* There the marks of the types would become a part of the text. */
    if (chunk->special.typed_json && mh_server_is_mariadb(attempt->plan->server))
        return mh_fail(error, MH_ERROR_FAILED, "it has typed JSON from MySQL");
    if (!mh_table_check_chunk(self->load, attempt->storage, chunk, error))
        return FALSE;
    g_auto(MhRowShare) share = { .budget = attempt->large_rows };
    if (!mh_row_share_cover(&share, chunk->checksum.largest_row, error))
        return FALSE;
    g_autoptr(MhRowReader) rows = mh_chunk_open_rows(attempt->storage, attempt->plan->catalog, chunk, error);
    if (rows == NULL)
        return FALSE;
    rows = mh_generated_rows_new(self->load, chunk, rows, conn);
    if (!mh_tablespaces_add_rows(self->tablespaces, rows, first_row, chunk->checksum.rows, error))
        return FALSE;
    mh_progress_advance(attempt->run->progress, (gint64)chunk->bytes, (gint64)chunk->checksum.rows,
                        (gint64)chunk->bytes);
    MH_LOCK_SCOPE(&self->lock);
    self->shown.rows += chunk->checksum.rows;
    self->shown.bytes += chunk->bytes;
    return TRUE;
}

static void
release_copies(const MhImport *self)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    MH_FOREACH (const MhChunk, chunk, self->chunks)
        g_ptr_array_add(paths, chunk->file);
    mh_stash_release(self->load->attempt->stash, (const char *const *)paths->pdata, paths->len);
}

static gboolean
accept_table(MhImport *self, MhConn *conn, GError **error)
{
    MhTableLoad *load = self->load;
    if (!mh_read_back_check(self->read_back, error))
        return FALSE;
    if (!mh_conn_use(conn, load->table->database, error))
        return FALSE;
    if (!mh_direct_check_values(load, conn, error))
        return FALSE;
    if (!mh_direct_check_table(load, conn, error))
        return FALSE;
    /* The journal changes in this order, since a table that has both entries starts over. */
    const MhJournal *journal = load->attempt->plan->journal;
    const MhEntry entry = {
        .step = MH_STEP_ROWS, .subject = load->plan->key, .part = MH_IMPORTED_ROWS, .amount = load->checksum.rows
    };
    if (!mh_journal_add(journal, conn, &entry, error))
        return FALSE;
    if (!mh_journal_forget(journal, conn, MH_STEP_IMPORT, entry.subject, error))
        return FALSE;
    load->is_imported = TRUE;
    atomic_fetch_add(&load->attempt->commits, 1);
    release_copies(self);
    return TRUE;
}

static gboolean
run_stage(const Task *task, MhConn *conn, GError **error)
{
    MhImport *self = task->import;
    if (!mh_attempt_throttle(self->load->attempt, self->stage == STAGE_ROWS ? task->chunk->bytes : 0, error))
        return FALSE;
    switch (self->stage) {
    case STAGE_EXPORT:
        self->load->attempt->unstarted_bytes -= self->load->table->bytes;
        return mh_tablespaces_export(self->tablespaces, conn, error);
    case STAGE_BEGIN:
        return mh_tablespaces_begin(self->tablespaces, self->sorts_rows, error);
    case STAGE_ROWS:
        return build_chunk(self, task->chunk, task->first_row, conn, error);
    case STAGE_READ_BACK:
        return mh_read_back_range(self->read_back, task->number, conn, error);
    case STAGE_ACCEPT:
        return accept_table(self, conn, error);
    default:
        return mh_tablespaces_run_task(self->tablespaces, self->stage - STAGE_STEPS, task->number, conn, error);
    }
}

/* Under the lock. */
static void
end_rows_if_due(MhImport *self)
{
    if (self->after_rows != NULL && (self->has_ended || self->failure != NULL))
        mh_jobs_submit(self->load->attempt->jobs, g_steal_pointer(&self->after_rows));
}

static gboolean
has_failed(MhImport *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->failure != NULL;
}

static gboolean
run_task(gpointer data, guint worker, GError **error)
{
    const Task *task = data;
    MhImport *self = task->import;
    MhLoadAttempt *attempt = self->load->attempt;
    g_autoptr(GError) failure = NULL;
    if (has_failed(self) || run_stage(task, attempt->connections->pdata[worker], &failure))
        return TRUE;
    if (g_cancellable_is_cancelled(attempt->run->cancellable) || mh_error_is_disconnection(failure))
        return mh_propagate(&failure, error) || mh_fail_while(error, "cannot load %s", self->load->table->label);
    MH_LOCK_SCOPE(&self->lock);
    if (self->failure == NULL)
        self->failure = g_strdup(failure->message);
    end_rows_if_due(self);
    return TRUE;
}

static const char *
name_work(Stage stage)
{
    switch (stage) {
    case STAGE_EXPORT:
        return "export table";
    case STAGE_BEGIN:
        return "begin tablespace";
    case STAGE_ROWS:
        return "build rows";
    case STAGE_READ_BACK:
        return "read back";
    case STAGE_ACCEPT:
        return "accept table";
    default:
        return mh_tablespace_step_name(stage - STAGE_STEPS);
    }
}

/* The last tables are small, and mostly wait for the disk, while reading back keeps both sides busy. So near the end,
 * one worker reads back and the others get on with those. */
static MhGate *
choose_gate(const MhImport *self)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    gboolean is_near_end = attempt->unstarted_bytes <= self->load->table->bytes;
    return self->stage == STAGE_READ_BACK && is_near_end ? attempt->read_back_gate : NULL;
}

/* Takes over the task's chunk. */
static void
submit_task(const MhImport *self, Task task, double rank, MhJob *next)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    MhJob *job = mh_jobs_new_job(attempt->jobs, name_work(self->stage), run_task, g_memdup2(&task, sizeof task),
                                 task_free, rank + (double)self->load->table->bytes, choose_gate(self));
    mh_jobs_order(attempt->jobs, attempt->all_created, job);
    mh_jobs_order(attempt->jobs, job, next);
    mh_jobs_submit(attempt->jobs, job);
}

/* Under the lock. From now on, only a job that has it already keeps the chunk in memory. */
static void
let_go(MhImport *self, guint position)
{
    MhChunk *chunk = self->chunks->pdata[position];
    if (chunk->content == NULL || self->lacks_copies)
        return;
    MhChunk *bare = mh_chunk_new_from(chunk, chunk->table);
    g_clear_pointer(&bare->content, g_bytes_unref);
    self->chunks->pdata[position] = bare;
    mh_chunk_unref(chunk);
}

/* Under the lock. */
static void
submit_chunk(MhImport *self, guint position)
{
    MhChunk *chunk = self->chunks->pdata[position];
    const Task task = { .import = self, .chunk = mh_chunk_ref(chunk), .first_row = self->rows_given };
    self->rows_given += chunk->checksum.rows;
    submit_task(self, task, BUILDING, self->after_rows);
    let_go(self, position);
}

static guint
count_tasks(const MhImport *self)
{
    if (self->stage == STAGE_READ_BACK)
        return mh_read_back_count(self->read_back);
    gboolean is_step = self->stage >= STAGE_STEPS && self->stage < STAGE_READ_BACK;
    return is_step ? mh_tablespaces_count_tasks(self->tablespaces, self->stage - STAGE_STEPS) : 1;
}

static gboolean run_next(gpointer data, guint worker, GError **error);

/* Under the lock. */
static void
submit_stage(MhImport *self, Stage stage)
{
    MhJobs *jobs = self->load->attempt->jobs;
    MhJob *next = mh_jobs_new_job(jobs, "next stage", run_next, self, NULL, ALONE, NULL);
    mh_jobs_order(jobs, next, self->done);
    self->stage = stage;
    if (stage == STAGE_ROWS) {
        self->after_rows = next;
        self->rows_given = 0;
        for (guint i = 0; i < self->chunks->len; i++)
            submit_chunk(self, i);
        end_rows_if_due(self);
        return;
    }
    if (stage == STAGE_READ_BACK)
        self->read_back = mh_read_back_new(self->load, self->chunks);
    guint count = count_tasks(self);
    double rank = stage == STAGE_EXPORT ? 0 : stage == STAGE_READ_BACK ? READING_BACK : count > 1 ? BUILDING : ALONE;
    for (guint i = 0; i < count; i++)
        submit_task(self, (Task){ .import = self, .number = i }, rank, next);
    mh_jobs_submit(jobs, next);
}

/* Returns FALSE if the table has to go through SQL. */
static gboolean
advance(MhImport *self)
{
    MhTableLoad *load = self->load;
    const MhRun *run = load->attempt->run;
    MH_LOCK_SCOPE(&self->lock);
    if (self->failure == NULL) {
        if (self->stage != STAGE_ACCEPT)
            submit_stage(self, self->stage + 1);
        return TRUE;
    }
    mh_progress_advance(run->progress, -(gint64)self->shown.bytes, -(gint64)self->shown.rows,
                        -(gint64)self->shown.bytes);
    self->shown = (MhProgressTotals){ 0 };
    if (self->lacks_copies || self->sorts_rows || !mh_tablespaces_needs_sorting(self->tablespaces)) {
        if (self->chunks->len > 0)
            mh_log(run->log, MH_LOG_WARNING, "%s goes through SQL after all, since %s", load->table->label,
                   self->failure);
        load->import_failure = g_strdup(self->failure);
        return FALSE;
    }
    mh_log(run->log, MH_LOG_DETAIL, "%s: its rows are not in key order, so they are sorted", load->table->label);
    g_clear_pointer(&self->failure, g_free);
    self->sorts_rows = TRUE;
    submit_stage(self, STAGE_BEGIN);
    return TRUE;
}

static gboolean
fall_back(MhImport *self, guint worker, GError **error)
{
    MhTableLoad *load = self->load;
    load->steps = load->plan->fallback_steps;
    if (!mh_tablespaces_remove(self->tablespaces, load->attempt->connections->pdata[worker], error))
        return mh_fail_while(error, "cannot take back the import of %s", load->table->label);
    if (!mh_table_create(load, worker, error))
        return FALSE;
    MH_LOCK_SCOPE(&self->lock);
    self->has_fallen_back = TRUE;
    MH_FOREACH (MhChunk, chunk, self->chunks)
        mh_table_submit_chunk(load, chunk, (double)load->table->bytes);
    g_ptr_array_set_size(self->chunks, 0);
    return TRUE;
}

static gboolean
run_next(gpointer data, guint worker, GError **error)
{
    return advance(data) || fall_back(data, worker, error);
}

MhImport *
mh_import_new(MhTableLoad *load)
{
    MhJobs *jobs = load->attempt->jobs;
    MhImport *self = g_new(MhImport, 1);
    *self = (MhImport){ .load = load,
                        .done = mh_jobs_new_job(jobs, "milestone", NULL, self, import_free, 0, NULL),
                        .tablespaces = mh_tablespaces_new(load),
                        .chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref) };
    pthread_mutex_init(&self->lock, NULL);
    mh_jobs_order(jobs, self->done, load->finish);
    return self;
}

static gboolean
is_bound_for_sql(MhImport *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->lacks_copies || self->has_fallen_back;
}

static gboolean
may_start_early(const MhImport *self)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    return self->failure != NULL || (attempt->plan->state->input.is_live &&
                                     attempt->open_imports < OPEN_TABLES_PER_THREAD * attempt->run->threads);
}

void
mh_import_add_chunk(MhImport *self, MhChunk *chunk)
{
    MhTableLoad *load = self->load;
    MhLoadAttempt *attempt = load->attempt;
    g_autoptr(GError) refusal = NULL;
    gboolean is_copied = chunk->content == NULL;
    if (!is_copied && !is_bound_for_sql(self))
        is_copied = mh_stash_add(attempt->stash, load->plan->key, chunk->file, chunk->content, &refusal);

    MH_LOCK_SCOPE(&self->lock);
    if (self->has_fallen_back) {
        mh_table_submit_chunk(load, chunk, (double)load->table->bytes);
        return;
    }
    self->lacks_copies |= !is_copied;
    if (refusal != NULL && self->failure == NULL)
        self->failure = g_strdup_printf("its rows cannot be kept in the data directory: %s", refusal->message);
    /* Rows that a log has added under a key of text come after all others. */
    if (!self->has_started && self->chunks->len > 0 && load->table->key->len > 0)
        self->sorts_rows |= chunk->maker != NULL && chunk->lower == NULL;
    g_ptr_array_add(self->chunks, mh_chunk_ref(chunk));
    end_rows_if_due(self);

    if (self->after_rows != NULL) {
        submit_chunk(self, self->chunks->len - 1);
    } else if (!self->has_started && may_start_early(self)) {
        self->has_started = TRUE;
        attempt->open_imports++;
        submit_stage(self, STAGE_EXPORT);
    } else if (!self->has_started) {
        let_go(self, self->chunks->len - 1);
    }
}

static void
note_end(MhImport *self)
{
    MH_LOCK_SCOPE(&self->lock);
    self->has_ended = TRUE;
    end_rows_if_due(self);
    if (self->has_started) {
        self->load->attempt->open_imports--;
        return;
    }
    /* A source that is still being read has given only an estimate. */
    if (self->chunks->len == 0)
        self->failure = g_strdup("it gets no rows");
    submit_stage(self, STAGE_EXPORT);
}

void
mh_import_end(MhImport *self)
{
    note_end(self);
    mh_jobs_submit(self->load->attempt->jobs, self->done);
}

void
mh_direct_summarize(const MhLoadAttempt *attempt)
{
    const MhLoadHost *host = attempt->plan->state->input.host;
    guint imported = 0;
    MH_FOREACH (const MhTableLoad, table, attempt->tables) {
        const char *reason = table->import_failure != NULL ? table->import_failure : table->plan->fallback_reason;
        if (host != NULL) {
            host->take_outcome(host->data, table->table, table->is_imported, reason);
            continue;
        }
        g_autofree char *method = mh_direct_describe(table->plan, table->import_failure);
        mh_log(attempt->run->log, MH_LOG_INFO, "%s", method);
        imported += (guint)table->is_imported;
    }
    attempt->result->direct_tables = imported;
    attempt->result->sql_tables = attempt->tables->len - imported;
}
