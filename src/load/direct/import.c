/* Builds a table's tablespace, and has the server import it. The table passes the stages in order, each as one or more
 * jobs. After any failure it is dropped and goes through SQL, where a fault of the dump or the server shows in the
 * usual way. */
#include "direct.h"
#include "load/plan/steps.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/server/table_checksum.h"
#include "tablespaces.h"

/* Above the start of any table, so that few are under way at a time. */
#define UNDER_WAY 1e14

typedef enum {
    STAGE_EXPORT,
    STAGE_BEGIN,
    STAGE_ROWS,
    STAGE_STEPS, /* the first MhTablespaceStep */
    STAGE_READ_BACK = STAGE_STEPS + MH_TABLESPACES_STEPS,
    STAGE_ACCEPT,
} Stage;

static const char *const stage_names[] = { [STAGE_EXPORT] = "export",
                                           [STAGE_BEGIN] = "begin tablespace",
                                           [STAGE_ROWS] = "build rows",
                                           [STAGE_READ_BACK] = "read back",
                                           [STAGE_ACCEPT] = "accept" };

typedef struct {
    MhTableLoad *load;
    MhJob *done; /* a milestone that waits for every stage, and owns this */
    Stage stage;
    gboolean sorts_rows;
    MhTablespaces *tablespaces;

    /* Under the attempt's lock. */
    char *failure;
    MhChecksum found;
    MhProgressTotals shown;
} Import;

typedef struct {
    Import *table;
    guint number;
    guint64 first_row; /* in STAGE_ROWS: the rows before its chunk */
} Task;

static void
import_free(gpointer data)
{
    Import *self = data;
    mh_tablespaces_free(self->tablespaces);
    g_free(self->failure);
    g_free(self);
}

static const MhChunk *
chunk_at(const Import *self, guint number)
{
    return self->load->chunks->pdata[number];
}

/* Rows that a log has added under a key of text come after all others. */
static gboolean
has_rows_out_of_order(const Import *self)
{
    for (guint i = 1; self->load->table->key->len > 0 && i < self->load->chunks->len; i++)
        if (chunk_at(self, i)->maker != NULL && chunk_at(self, i)->lower == NULL)
            return TRUE;
    return FALSE;
}

/* A file's hash is checked as it ends, which is long before the server sees any of its rows. */
static gboolean
add_chunk(Import *self, guint number, guint64 first_row, GError **error)
{
    MhLoadAttempt *attempt = self->load->attempt;
    const MhChunk *chunk = chunk_at(self, number);
    /* There the marks of the types would become a part of the text. */
    if (chunk->special.typed_json && mh_server_is_mariadb(attempt->plan->server))
        return mh_fail(error, MH_ERROR_FAILED, "it has typed JSON from MySQL");
    if (!mh_table_check_chunk(self->load, attempt->storage, chunk, error))
        return FALSE;
    g_auto(MhRowShare) share = { .budget = attempt->large_rows };
    if (!mh_row_share_cover(&share, chunk->checksum.largest_row, error))
        return FALSE;
    g_autoptr(MhRowReader) rows = mh_chunk_open_rows(attempt->storage, attempt->plan->catalog, chunk, error);
    if (rows == NULL || !mh_tablespaces_add_rows(self->tablespaces, rows, first_row, chunk->checksum.rows, error))
        return FALSE;
    mh_progress_advance(attempt->run->progress, (gint64)chunk->bytes, (gint64)chunk->checksum.rows,
                        (gint64)chunk->bytes);
    MH_LOCK_SCOPE(&attempt->lock);
    self->shown.rows += chunk->checksum.rows;
    self->shown.bytes += chunk->bytes;
    return TRUE;
}

/* The dump's key ranges divide the reading among the workers, where they mean the same on the target. */
static guint
count_ranges(const Import *self)
{
    const MhObject *table = self->load->table;
    gboolean has_bounds = table->key->len > 0 && !table->translated && !table->is_masked;
    for (guint i = 1; has_bounds && i < self->load->chunks->len; i++)
        has_bounds = chunk_at(self, i)->lower != NULL;
    return has_bounds ? CLAMP(self->load->chunks->len, 1, 2 * self->load->attempt->run->threads) : 1;
}

static gboolean
read_back(Import *self, guint number, MhConn *conn, GError **error)
{
    const MhTablePlan *plan = self->load->plan;
    g_autoptr(MhObject) table = mh_object_new_from(plan->table, plan->import_name->database, plan->import_name->name);
    guint64 chunks = self->load->chunks->len;
    guint count = count_ranges(self);
    guint first = (guint)(chunks * number / count);
    guint end = (guint)(chunks * (number + 1) / count);
    const MhRange range = {
        .table = table,
        .lower = number > 0 ? chunk_at(self, first)->lower : NULL,
        .upper = number + 1 < count ? chunk_at(self, end)->lower : NULL,
    };
    g_auto(MhRowShare) share = { .budget = self->load->attempt->large_rows };
    for (guint i = first; i < end; i++)
        if (!mh_row_share_cover(&share, chunk_at(self, i)->checksum.largest_row, error))
            return FALSE;
    MhChecksum found = { 0 };
    if (!mh_checksum_range(conn, table->columns, &range, &found, error))
        return mh_fail_while(error, "it cannot be read back");
    MH_LOCK_SCOPE(&self->load->attempt->lock);
    mh_checksum_merge(&self->found, &found);
    return TRUE;
}

static gboolean
accept_table(Import *self, MhConn *conn, GError **error)
{
    MhTableLoad *load = self->load;
    if (!mh_checksum_equal(&self->found, &load->checksum))
        return mh_fail(error, MH_ERROR_FAILED, "the rows that were read back are not the dump's");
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
    return TRUE;
}

static MhTablespaceStep
step_of(Stage stage)
{
    return (MhTablespaceStep)(stage - STAGE_STEPS);
}

static gboolean
run_stage(const Task *task, MhConn *conn, GError **error)
{
    Import *self = task->table;
    guint64 bytes = self->stage == STAGE_ROWS ? chunk_at(self, task->number)->bytes : 0;
    if (!mh_attempt_throttle(self->load->attempt, bytes, error))
        return FALSE;
    switch (self->stage) {
    case STAGE_EXPORT:
        return mh_tablespaces_export(self->tablespaces, conn, error);
    case STAGE_BEGIN:
        return mh_tablespaces_begin(self->tablespaces, self->sorts_rows, error);
    case STAGE_ROWS:
        return add_chunk(self, task->number, task->first_row, error);
    case STAGE_READ_BACK:
        return read_back(self, task->number, conn, error);
    case STAGE_ACCEPT:
        return accept_table(self, conn, error);
    default:
        return mh_tablespaces_run_task(self->tablespaces, step_of(self->stage), task->number, conn, error);
    }
}

static gboolean
has_failed(const Import *self)
{
    MH_LOCK_SCOPE(&self->load->attempt->lock);
    return self->failure != NULL;
}

static gboolean
run_task(gpointer data, guint worker, GError **error)
{
    const Task *task = data;
    Import *self = task->table;
    MhLoadAttempt *attempt = self->load->attempt;
    g_autoptr(GError) failure = NULL;
    if (has_failed(self) || run_stage(task, attempt->connections->pdata[worker], &failure))
        return TRUE;
    gboolean is_stopped = g_cancellable_is_cancelled(attempt->run->cancellable);
    if (is_stopped || mh_error_is_disconnection(failure))
        return mh_propagate(&failure, error) || mh_fail_while(error, "cannot load %s", self->load->table->label);
    MH_LOCK_SCOPE(&attempt->lock);
    if (self->failure == NULL)
        self->failure = g_strdup(failure->message);
    return TRUE;
}

static gboolean
fall_back(Import *self, guint worker, GError **error)
{
    MhTableLoad *load = self->load;
    mh_log(load->attempt->run->log, MH_LOG_WARNING, "%s goes through SQL after all, since %s", load->table->label,
           self->failure);
    load->import_failure = g_steal_pointer(&self->failure);
    load->steps = load->plan->fallback_steps;
    MhConn *conn = load->attempt->connections->pdata[worker];
    if (!mh_tablespaces_remove(self->tablespaces, conn, error))
        return mh_fail_while(error, "cannot take back the import of %s", load->table->label);
    if (!mh_table_create(load, worker, error))
        return FALSE;
    for (guint i = 0; i < self->load->chunks->len; i++)
        mh_table_submit_chunk(load, self->load->chunks->pdata[i], (double)load->table->bytes);
    return TRUE;
}

static void submit_stage(Import *self, Stage stage);

static gboolean
run_next(gpointer data, guint worker, GError **error)
{
    Import *self = data;
    const MhLoadAttempt *attempt = self->load->attempt;
    if (self->failure == NULL) {
        if (self->stage != STAGE_ACCEPT)
            submit_stage(self, self->stage + 1);
        return TRUE;
    }
    mh_progress_advance(attempt->run->progress, -(gint64)self->shown.bytes, -(gint64)self->shown.rows,
                        -(gint64)self->shown.bytes);
    self->shown = (MhProgressTotals){ 0 };
    if (!mh_tablespaces_needs_sorting(self->tablespaces))
        return fall_back(self, worker, error);
    mh_log(attempt->run->log, MH_LOG_DETAIL, "%s: its rows are not in key order, so they are sorted",
           self->load->table->label);
    g_clear_pointer(&self->failure, g_free);
    self->sorts_rows = TRUE;
    submit_stage(self, STAGE_BEGIN);
    return TRUE;
}

static void
submit_stage(Import *self, Stage stage)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    double size = (double)self->load->table->bytes;
    MhJob *next = mh_jobs_new_job(attempt->jobs, "next stage", run_next, self, NULL, UNDER_WAY + size, NULL);
    mh_jobs_order(attempt->jobs, next, self->done);
    self->stage = stage;
    gboolean is_step = stage >= STAGE_STEPS && stage < STAGE_READ_BACK;
    const char *name = is_step ? mh_tablespace_step_name(step_of(stage)) : stage_names[stage];
    guint count = is_step                    ? mh_tablespaces_count_tasks(self->tablespaces, step_of(stage))
                  : stage == STAGE_ROWS      ? self->load->chunks->len
                  : stage == STAGE_READ_BACK ? count_ranges(self)
                                             : 1;
    for (Task task = { .table = self }; task.number < count; task.number++) {
        MhJob *job = mh_jobs_new_job(attempt->jobs, name, run_task, g_memdup2(&task, sizeof task), g_free,
                                     stage == STAGE_EXPORT ? size : UNDER_WAY + size, NULL);
        mh_jobs_order(attempt->jobs, attempt->all_created, job);
        mh_jobs_order(attempt->jobs, job, next);
        mh_jobs_submit(attempt->jobs, job);
        task.first_row += stage == STAGE_ROWS ? chunk_at(self, task.number)->checksum.rows : 0;
    }
    mh_jobs_submit(attempt->jobs, next);
}

void
mh_direct_submit(MhTableLoad *load)
{
    MhJobs *jobs = load->attempt->jobs;
    Import *self = g_new(Import, 1);
    *self = (Import){ .load = load,
                      .tablespaces = mh_tablespaces_new(load),
                      .done = mh_jobs_new_job(jobs, "milestone", NULL, self, import_free, 0, NULL) };
    self->sorts_rows = has_rows_out_of_order(self);
    mh_jobs_order(jobs, self->done, load->finish);
    submit_stage(self, STAGE_EXPORT);
    mh_jobs_submit(jobs, self->done);
}

void
mh_direct_summarize(const MhLoadAttempt *attempt)
{
    guint imported = 0;
    MH_FOREACH (const MhTableLoad, table, attempt->tables) {
        g_autofree char *method = mh_direct_describe(table->plan, table->import_failure);
        mh_log(attempt->run->log, MH_LOG_INFO, "%s", method);
        imported += (guint)table->is_imported;
    }
    attempt->result->direct_tables = imported;
    attempt->result->sql_tables = attempt->tables->len - imported;
}
