#include "import.h"

#include "check_table.h"
#include "load/apply/chunks.h"
#include "load/plan/steps.h"
#include "load/tablespace_files.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/table_checksum.h"
#include "staging.h"

/* Above the start of any table, so that few are under way at a time. */
#define UNDER_WAY 1e14
/* A table with fewer rows may fit into one page. */
#define ROWS_OF_TWO_PAGES 1000
/* Each chunk that writes its own leaves ends with one that is partly empty. */
#define SMALLEST_UNSORTED_CHUNK ((guint64)96 * 1024)

typedef enum {
    STAGE_EXPORT,
    STAGE_BEGIN,
    STAGE_ROWS,
    STAGE_JOIN,
    STAGE_INDEXES,
    STAGE_IMPORT,
    STAGE_READ_BACK,
    STAGE_ACCEPT,
    STAGES,
} Stage;

struct MhDirectTable {
    MhTableLoad *load;
    GPtrArray *chunks;
    GArray *first_rows; /* guint64: the rows before each chunk */
    Stage stage;
    gboolean sorts_rows;
    MhTableFiles *files;
    MhBuilder *builder;
    gboolean is_discarded;

    /* Under the attempt's lock. */
    char *failure;
    MhChecksum found;
    MhProgressTotals shown;
};

typedef struct {
    MhDirectTable *table;
    guint number;
} Task;

MhDirectTable *
mh_direct_table_new(MhTableLoad *table)
{
    MhDirectTable *self = g_new(MhDirectTable, 1);
    *self = (MhDirectTable){ .load = table,
                             .chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref),
                             .first_rows = g_array_new(FALSE, FALSE, sizeof(guint64)) };
    return self;
}

static void
close_files(MhDirectTable *self)
{
    g_clear_pointer(&self->builder, mh_builder_free);
    g_clear_pointer(&self->files, mh_table_files_free);
}

void
mh_direct_table_free(MhDirectTable *self)
{
    close_files(self);
    g_ptr_array_unref(self->chunks);
    g_array_unref(self->first_rows);
    g_free(self->failure);
    g_free(self);
}

static const MhChunk *
chunk_at(const MhDirectTable *self, guint number)
{
    return self->chunks->pdata[number];
}

void
mh_direct_table_add_chunk(MhDirectTable *self, MhChunk *chunk)
{
    guint count = self->chunks->len;
    guint64 first =
        count > 0 ? g_array_index(self->first_rows, guint64, count - 1) + chunk_at(self, count - 1)->checksum.rows : 0;
    g_array_append_val(self->first_rows, first);
    g_ptr_array_add(self->chunks, mh_chunk_ref(chunk));
}

static gboolean
export_table(MhDirectTable *self, G_GNUC_UNUSED guint number, MhConn *conn, GError **error)
{
    MhTableLoad *load = self->load;
    if (!mh_staging_create(load, conn, error))
        return FALSE;
    self->sorts_rows =
        load->checksum.rows < ROWS_OF_TWO_PAGES || load->bytes_seen < SMALLEST_UNSORTED_CHUNK * self->chunks->len;
    self->files = mh_table_files_export(conn, load->staged, error);
    return self->files != NULL;
}

static gboolean
begin_building(MhDirectTable *self, G_GNUC_UNUSED guint number, G_GNUC_UNUSED MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    const MhBuildPlan plan = { .table = load->table,
                               .definition = load->plan->definition,
                               .tablespace = self->files->tablespace,
                               .cfg_file = self->files->description,
                               .find_weights = mh_collations_find_weights,
                               .data = load->attempt->plan->collations,
                               .directory = self->files->directory,
                               .chunks = self->chunks->len,
                               .sorts_rows = self->sorts_rows,
                               .cancellable = load->attempt->run->cancellable };
    self->builder = mh_builder_new(&plan, error);
    return self->builder != NULL;
}

/* A file's hash is checked as it ends, which is long before the server sees any of its rows. */
static gboolean
add_chunk(MhDirectTable *self, guint number, G_GNUC_UNUSED MhConn *conn, GError **error)
{
    MhLoadAttempt *attempt = self->load->attempt;
    const MhChunk *chunk = chunk_at(self, number);
    /* There the marks of the types would become a part of the text. */
    if (chunk->special.typed_json && mh_server_is_mariadb(attempt->plan->server))
        return mh_fail(error, MH_ERROR_FAILED, "it has typed JSON from MySQL");
    g_autoptr(MhRowReader) rows = mh_chunk_open_rows(attempt->storage, attempt->plan->catalog, chunk, error);
    if (rows == NULL || !mh_builder_add_chunk(self->builder, number, g_array_index(self->first_rows, guint64, number),
                                              chunk->checksum.rows, rows, error))
        return FALSE;
    mh_progress_advance(attempt->run->progress, (gint64)chunk->bytes, (gint64)chunk->checksum.rows,
                        (gint64)chunk->bytes);
    MH_LOCK_SCOPE(&attempt->lock);
    self->shown.rows += chunk->checksum.rows;
    self->shown.bytes += chunk->bytes;
    return TRUE;
}

static gboolean
join_chunks(MhDirectTable *self, G_GNUC_UNUSED guint number, G_GNUC_UNUSED MhConn *conn, GError **error)
{
    return mh_builder_join_chunks(self->builder, error);
}

static gboolean
build_index(MhDirectTable *self, guint number, G_GNUC_UNUSED MhConn *conn, GError **error)
{
    return mh_builder_finish_index(self->builder, number, error);
}

static gboolean
replace_tablespace(const MhDirectTable *self, int tablespace, MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    if (!mh_attempt_run_ddl(load->attempt, conn, error, "ALTER TABLE %O DISCARD TABLESPACE", load->staged))
        return FALSE;
    if (!mh_table_files_place(self->files, tablespace, error))
        return FALSE;
    if (!mh_attempt_run_ddl(load->attempt, conn, error, "ALTER TABLE %O IMPORT TABLESPACE", load->staged))
        return FALSE;
    return mh_table_files_sync(self->files, tablespace, error);
}

static gboolean
import_table(MhDirectTable *self, G_GNUC_UNUSED guint number, MhConn *conn, GError **error)
{
    const MhTableLoad *load = self->load;
    int tablespace = mh_builder_finish(self->builder, error);
    const MhEntry entry = { .step = MH_STEP_IMPORT, .subject = load->plan->key, .note = self->files->stem };
    if (tablespace < 0 || !mh_journal_add(load->attempt->plan->journal, conn, &entry, error))
        return FALSE;
    self->is_discarded = TRUE;
    if (!replace_tablespace(self, tablespace, conn, error))
        return mh_fail_while(error, "its import failed");
    return TRUE;
}

/* The dump's key ranges divide the reading among the workers, where they mean the same on the target. */
static guint
count_ranges(const MhDirectTable *self)
{
    const MhObject *table = self->load->table;
    gboolean has_bounds = table->key->len > 0 && !table->translated && !table->is_masked;
    for (guint i = 1; has_bounds && i < self->chunks->len; i++)
        has_bounds = chunk_at(self, i)->lower != NULL;
    return has_bounds ? CLAMP(self->chunks->len, 1, 2 * self->load->attempt->run->threads) : 1;
}

static gboolean
read_back(MhDirectTable *self, guint number, MhConn *conn, GError **error)
{
    const MhObject *table = self->load->staged;
    guint64 chunks = self->chunks->len;
    guint count = count_ranges(self);
    const MhRange range = {
        .table = table,
        .lower = number > 0 ? chunk_at(self, (guint)(chunks * number / count))->lower : NULL,
        .upper = number + 1 < count ? chunk_at(self, (guint)(chunks * (number + 1) / count))->lower : NULL,
    };
    MhChecksum found = { 0 };
    if (!mh_checksum_range(conn, table->columns, &range, &found, error))
        return mh_fail_while(error, "it cannot be read back");
    MH_LOCK_SCOPE(&self->load->attempt->lock);
    mh_checksum_merge(&self->found, &found);
    return TRUE;
}

static gboolean
accept_table(MhDirectTable *self, G_GNUC_UNUSED guint number, MhConn *conn, GError **error)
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

static guint
count_tasks(const MhDirectTable *self)
{
    return self->stage == STAGE_ROWS        ? self->chunks->len
           : self->stage == STAGE_INDEXES   ? mh_builder_index_count(self->builder)
           : self->stage == STAGE_READ_BACK ? count_ranges(self)
                                            : 1;
}

static gboolean
has_failed(const MhDirectTable *self)
{
    MH_LOCK_SCOPE(&self->load->attempt->lock);
    return self->failure != NULL;
}

static gboolean
run_task(gpointer data, guint worker, GError **error)
{
    static gboolean (*const tasks[STAGES])(MhDirectTable *, guint, MhConn *, GError **) = {
        export_table, begin_building, add_chunk, join_chunks, build_index, import_table, read_back, accept_table,
    };
    const Task *task = data;
    MhDirectTable *self = task->table;
    MhLoadAttempt *attempt = self->load->attempt;
    g_autoptr(GError) failure = NULL;
    if (has_failed(self) || tasks[self->stage](self, task->number, attempt->connections->pdata[worker], &failure))
        return TRUE;
    if (mh_error_is_disconnection(failure) || g_cancellable_is_cancelled(attempt->run->cancellable))
        return mh_propagate(&failure, error) || mh_fail_while(error, "cannot load %s", self->load->table->label);
    MH_LOCK_SCOPE(&attempt->lock);
    if (self->failure == NULL)
        self->failure = g_strdup(failure->message);
    return TRUE;
}

static gboolean
fall_back(MhDirectTable *self, guint worker, GError **error)
{
    MhTableLoad *load = self->load;
    mh_log(load->attempt->run->log, MH_LOG_WARNING, "%s goes through SQL after all, since %s", load->table->label,
           self->failure);
    load->import_failure = g_steal_pointer(&self->failure);
    load->steps = load->plan->fallback_steps;
    MhConn *conn = load->attempt->connections->pdata[worker];
    if (!mh_staging_drop(load, self->is_discarded ? self->files->stem : NULL, conn, error))
        return mh_fail_while(error, "cannot take back the import of %s", load->table->label);
    close_files(self);
    if (!mh_table_create(load, worker, error))
        return FALSE;
    for (guint i = 0; i < self->chunks->len; i++)
        mh_table_submit_chunk(load, self->chunks->pdata[i], (double)load->table->bytes);
    return TRUE;
}

static void submit_stage(MhDirectTable *self, Stage stage);

static gboolean
run_next(gpointer data, guint worker, GError **error)
{
    MhDirectTable *self = data;
    const MhLoadAttempt *attempt = self->load->attempt;
    if (self->failure == NULL) {
        if (self->stage + 1 < STAGES)
            submit_stage(self, self->stage + 1);
        else
            close_files(self);
        return TRUE;
    }
    mh_progress_advance(attempt->run->progress, -(gint64)self->shown.bytes, -(gint64)self->shown.rows,
                        -(gint64)self->shown.bytes);
    self->shown = (MhProgressTotals){ 0 };
    if (self->builder == NULL || !mh_builder_needs_sorting(self->builder))
        return fall_back(self, worker, error);
    mh_log(attempt->run->log, MH_LOG_DETAIL, "%s: its rows are not in key order, so they are sorted",
           self->load->table->label);
    g_clear_pointer(&self->failure, g_free);
    g_clear_pointer(&self->builder, mh_builder_free);
    self->sorts_rows = TRUE;
    submit_stage(self, STAGE_BEGIN);
    return TRUE;
}

static void
submit_stage(MhDirectTable *self, Stage stage)
{
    const MhLoadAttempt *attempt = self->load->attempt;
    double size = (double)self->load->table->bytes;
    MhJob *next = mh_jobs_new_job(attempt->jobs, run_next, self, NULL, UNDER_WAY + size, NULL);
    mh_jobs_order(attempt->jobs, next, self->load->finish);
    self->stage = stage;
    for (guint i = 0, count = count_tasks(self); i < count; i++) {
        MhJob *job =
            mh_jobs_new_job(attempt->jobs, run_task, g_memdup2(&(Task){ .table = self, .number = i }, sizeof(Task)),
                            g_free, stage == STAGE_EXPORT ? size : UNDER_WAY + size, NULL);
        mh_jobs_order(attempt->jobs, attempt->all_created, job);
        mh_jobs_order(attempt->jobs, job, next);
        mh_jobs_submit(attempt->jobs, job);
    }
    mh_jobs_submit(attempt->jobs, next);
}

void
mh_direct_table_submit(MhDirectTable *self)
{
    submit_stage(self, STAGE_EXPORT);
}

void
mh_direct_summarize(const MhLoadAttempt *attempt)
{
    guint imported = 0;
    for (guint i = 0; i < attempt->tables->len; i++) {
        const MhTableLoad *table = attempt->tables->pdata[i];
        g_autofree char *method = mh_direct_describe(table->plan, table->import_failure);
        mh_log(attempt->run->log, MH_LOG_INFO, "%s", method);
        imported += (guint)table->is_imported;
    }
    attempt->result->direct_tables = imported;
    attempt->result->sql_tables = attempt->tables->len - imported;
}
