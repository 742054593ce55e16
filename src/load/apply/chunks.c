/* A chunk goes in as one transaction, with its entry in the journal, or as several where the target or the throttle
 * limits them. */
#include "myhaul/io/stash.h"
#include "myhaul/layout/checked_text.h"
#include "myhaul/server/connection/errors.h"
#include "send.h"
#include "tables.h"

/* What a row takes in a binlog is only guessed: numbers and JSON are larger than their text. */
#define LOG_BYTES_PER_BYTE 2
#define LOG_BYTES_PER_VALUE 8
/* Another program may have put a whole table into one file. */
#define FOREIGN_TRANSACTION_SIZE ((guint64)32 * 1024 * 1024)

/* The job of a chunk, and the part of its rows that it has come to. */
typedef struct {
    MhTableLoad *table;
    MhChunk *chunk;
    char *name;          /* the chunk's, in the journal */
    char *approximation; /* the name of the entry by which a resumed load knows that rows were approximated */
    MhStorage *storage;
    guint64 first;
    guint64 rows;
    MhRowReader *reader; /* stands at `first`, or is NULL */
    MhRowShare share;
    gboolean awaits_check; /* of its digest, without which no part of it is committed */
} Part;

static guint64
rows_per_transaction(const MhTableLoad *table, const MhChunk *chunk)
{
    const MhServer *server = table->attempt->plan->server;
    gboolean is_transactional = table->plan->is_transactional;
    /* What cannot be rolled back has no second try, so there the guess is for the worst. */
    guint64 row_size = is_transactional ? chunk->bytes / MAX(chunk->checksum.rows, 1) : 2 * chunk->checksum.largest_row;
    guint64 rows = mh_plan_transaction_limit(table->attempt->plan, is_transactional) / 2 /
                   (LOG_BYTES_PER_BYTE * row_size + (guint64)LOG_BYTES_PER_VALUE * (table->plan->defined_columns + 1));
    if (!table->attempt->plan->catalog->knows_origin && chunk->bytes > 2 * FOREIGN_TRANSACTION_SIZE)
        rows = MIN(rows, chunk->checksum.rows / (chunk->bytes / FOREIGN_TRANSACTION_SIZE));
    guint64 portion = mh_throttle_portion(table->attempt->plan->options->throttle);
    if (chunk->bytes > portion)
        rows = MIN(rows, chunk->checksum.rows / ((chunk->bytes + portion - 1) / portion));
    guint64 galera_rows = mh_server_variable_number(server, "wsrep_max_ws_rows");
    /* The entry in the journal is a row too. */
    if (mh_server_variable_is_on(server, "wsrep_on") && galera_rows > 0)
        rows = MIN(rows, galera_rows - 1);
    return MAX(rows, 1);
}

static void
report_approximation(MhTableLoad *table, const MhChunk *chunk)
{
    if (table->attempt->plan->options->approximates)
        mh_log(table->attempt->run->log, MH_LOG_WARNING, "%s, in %s: %s", table->table->label, chunk->file,
               MH_APPROXIMATED_JSON);
    else
        mh_table_report_inexact(table, MH_APPROXIMATED_JSON ". --direct keeps them, and --translate accepts this");
}

static gboolean
is_whole(const Part *part)
{
    return part->rows == part->chunk->checksum.rows;
}

static gboolean
check_receipt(const Part *part, MhReceipt *receipt, GError **error)
{
    const MhTableLoad *table = part->table;
    const char *warnings = receipt->first_warnings->str;
    if (receipt->rows != part->rows)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the server took %" G_GUINT64_FORMAT " rows of %" G_GUINT64_FORMAT "%s%s", receipt->rows,
                       part->rows, *warnings != '\0' ? ": " : "", warnings);
    /* Each invalid ENUM value draws a warning. In a table that the load did not create, that many may have other
     * causes. */
    gboolean as_expected =
        is_whole(part) ? receipt->warnings == part->chunk->enum_errors : receipt->warnings <= part->chunk->enum_errors;
    receipt->is_pending = receipt->warnings > 0 && !(as_expected && is_whole(part) && table->plan->target == NULL);
    return !receipt->is_pending || table->plan->may_warn || as_expected ||
           mh_fail(error, MH_ERROR_FAILED, "the server would change values: %s", warnings);
}

static gboolean
seek_rows(Part *part, GError **error)
{
    const MhLoadAttempt *attempt = part->table->attempt;
    if (part->reader == NULL) {
        part->reader = mh_chunk_open_rows(part->storage, attempt->plan->catalog, part->chunk, error);
        const MhValue *row = NULL;
        for (guint64 i = 0; part->reader != NULL && i < part->first && (i == 0 || row != NULL); i++)
            if (!mh_row_reader_next(part->reader, &row, error))
                return FALSE;
    }
    /* The last part reads on to the end of the file, where a row too many would show. */
    if (part->reader != NULL)
        part->reader->limit = part->first + part->rows < part->chunk->checksum.rows ? part->rows : G_MAXUINT64;
    return part->reader != NULL;
}

/* Whether the file's text goes to LOAD DATA as it is, so that no row is ever held whole. */
static gboolean
goes_as_stored(const Part *part)
{
    const MhTableLoad *table = part->table;
    return is_whole(part) && !mh_needs_inserts(table->plan, part->chunk) &&
           mh_chunk_load_data_clauses(table->attempt->plan->catalog, part->chunk) != NULL;
}

static MhSource *
open_text(const Part *part, GError **error)
{
    const MhCatalog *catalog = part->table->attempt->plan->catalog;
    return part->awaits_check ? mh_chunk_open_checked_text(part->storage, catalog, part->chunk, error)
                              : mh_chunk_open_text(part->storage, catalog, part->chunk, error);
}

/* Text that goes as it is stored is checked on its way, while the server is at work. */
static gboolean
check_beforehand(Part *part, GError **error)
{
    const MhCatalog *catalog = part->table->attempt->plan->catalog;
    if (!part->awaits_check || (goes_as_stored(part) && mh_chunk_has_checked_text(catalog, part->chunk)))
        return TRUE;
    part->awaits_check = FALSE;
    return mh_table_check_chunk(part->table, part->storage, part->chunk, error);
}

static gboolean
send_rows(Part *part, MhConn *conn, MhReceipt *receipt, GError **error)
{
    const MhTableLoad *table = part->table;
    const MhCatalog *catalog = table->attempt->plan->catalog;
    gboolean by_insert = mh_needs_inserts(table->plan, part->chunk);
    const char *clauses = mh_chunk_load_data_clauses(catalog, part->chunk);
    gboolean as_stored = goes_as_stored(part);
    if (!as_stored && !seek_rows(part, error))
        return FALSE;
    if (by_insert)
        return mh_send_by_insert(table->plan, part->chunk, conn, part->reader, receipt, error);
    g_autoptr(MhSource) text = as_stored ? open_text(part, error) : mh_tsv_source_new(table->table, part->reader);
    return text != NULL && mh_send_by_load_data(table->plan, conn, text, as_stored ? clauses : "", receipt, error);
}

static gboolean
commit_part(Part *part, MhConn *conn, const MhJournal *journal, MhReceipt *receipt, GError **error)
{
    if (!mh_conn_run(conn, error, "BEGIN"))
        return FALSE;
    if (!send_rows(part, conn, receipt, error))
        return FALSE;
    if (!check_receipt(part, receipt, error))
        return FALSE;
    MhEntry entry = {
        .step = MH_STEP_ROWS, .subject = part->table->plan->key, .part = part->approximation, .first = part->first
    };
    if (receipt->is_approximate && !mh_journal_add(journal, conn, &entry, error))
        return FALSE;
    entry.part = part->name;
    entry.amount = part->rows;
    entry.note = receipt->is_pending ? receipt->first_warnings->str : NULL;
    if (!mh_journal_add(journal, conn, &entry, error))
        return FALSE;
    return mh_conn_run(conn, error, "COMMIT");
}

static gboolean
attempt_part(MhConn *conn, gpointer data, GError **error)
{
    Part *part = data;
    MhTableLoad *table = part->table;
    g_autoptr(GString) warnings = g_string_new(NULL);
    MhReceipt receipt = { .first_warnings = warnings };
    const MhJournal *journal = table->plan->is_transactional ? table->attempt->plan->journal : NULL;
    if (!commit_part(part, conn, journal, &receipt, error)) {
        mh_conn_run(conn, NULL, "ROLLBACK");
        g_clear_pointer(&part->reader, mh_row_reader_free);
        return FALSE;
    }
    atomic_fetch_add(&table->attempt->commits, journal != NULL);
    if (receipt.is_approximate)
        report_approximation(table, part->chunk);
    MH_LOCK_SCOPE(&table->attempt->lock);
    if (receipt.is_pending && table->pending_warnings == NULL)
        table->pending_warnings = g_strdup(warnings->str);
    return TRUE;
}

static gboolean
load_rest(Part *part, MhConn *conn, GError **error)
{
    const MhLoadAttempt *attempt = part->table->attempt;
    const MhTablePlan *plan = part->table->plan;
    gboolean is_staged = FALSE;
    part->awaits_check = mh_table_checks_chunk(part->table, part->chunk);
    if (!mh_conn_use(conn, plan->stored->database, error))
        return FALSE;
    if (mh_needs_inserts(plan, part->chunk) && !mh_prepare_for_inserts(plan, part->chunk, conn, &is_staged, error))
        return FALSE;

    /* What cannot be rolled back cannot be tried again. */
    gboolean can_retry = plan->is_transactional;
    guint64 step = rows_per_transaction(part->table, part->chunk);
    while (part->first < part->chunk->checksum.rows) {
        g_autoptr(GError) failure = NULL;
        part->rows = MIN(step, part->chunk->checksum.rows - part->first);
        if (!check_beforehand(part, error))
            return FALSE;
        double share = (double)part->rows / (double)part->chunk->checksum.rows;
        if (!mh_attempt_throttle(attempt, (guint64)(share * (double)part->chunk->bytes), error))
            return FALSE;
        /* No transaction is open here, so the threads that have a share cannot be waiting for this one. */
        if (!goes_as_stored(part) && !mh_row_share_cover(&part->share, part->chunk->checksum.largest_row, error))
            return FALSE;
        if (can_retry ? mh_retry(attempt->run, conn, attempt_part, part, &failure) : attempt_part(conn, part, &failure))
            part->first += part->rows;
        else if (can_retry && part->rows > 1 && mh_error_is_transaction_too_large(failure))
            step = part->rows / 2;
        else
            return mh_propagate(&failure, error);
    }
    return !is_staged || mh_conn_run(conn, error, MH_STAGING_DROP);
}

static gboolean
load_chunk(gpointer data, guint worker, GError **error)
{
    Part *part = data;
    MhTableLoad *table = part->table;
    const MhChunk *chunk = part->chunk;
    const MhLoadAttempt *attempt = table->attempt;
    part->name = chunk->offset > 0 ? g_strdup_printf("%s/%" G_GUINT64_FORMAT, chunk->file, chunk->offset)
                                   : g_strdup(chunk->file);
    part->approximation = g_strconcat(part->name, "/approximated", NULL);
    const MhJournal *earlier = table->plan->starts_over ? NULL : attempt->plan->journal;
    const MhEntry *done = mh_journal_find(earlier, MH_STEP_ROWS, table->plan->key, part->name);
    if (done != NULL && mh_journal_find(earlier, MH_STEP_ROWS, table->plan->key, part->approximation) != NULL)
        report_approximation(table, chunk);
    part->first = done != NULL ? done->amount : 0;
    gboolean is_due = !table->is_imported && part->first < chunk->checksum.rows;
    g_autoptr(MhStorage) checked =
        is_due ? mh_chunk_fetch(attempt->storage, chunk, attempt->run->cancellable, error) : NULL;
    part->storage = checked;
    gboolean loaded = !is_due || (checked != NULL && load_rest(part, attempt->connections->pdata[worker], error));
    g_clear_pointer(&part->reader, mh_row_reader_free);
    mh_row_share_release(&part->share);
    if (!loaded)
        return mh_fail_while(error, "cannot load %s from %s", table->table->label, chunk->file);
    mh_stash_release(attempt->stash, (const char *const *)&chunk->file, 1);
    mh_progress_advance(attempt->run->progress, (gint64)chunk->bytes, (gint64)chunk->checksum.rows,
                        is_due ? (gint64)chunk->bytes : 0);
    return TRUE;
}

static void
part_free(gpointer data)
{
    Part *part = data;
    mh_chunk_unref(part->chunk);
    g_free(part->name);
    g_free(part->approximation);
    g_free(part);
}

void
mh_table_submit_chunk(MhTableLoad *self, MhChunk *chunk, double priority)
{
    const MhLoadAttempt *attempt = self->attempt;
    /* The host has statements of its own for these rows. */
    if (attempt->plan->state->input.host != NULL)
        return;
    Part *part = g_new(Part, 1);
    *part = (Part){ .table = self, .chunk = mh_chunk_ref(chunk), .share.budget = attempt->large_rows };
    MhJob *job = mh_jobs_new_job(attempt->jobs, "load chunk", load_chunk, part, part_free, priority, self->gate);
    mh_jobs_order(attempt->jobs, self->created, job);
    if (self->zero_length_job != NULL)
        mh_jobs_order(attempt->jobs, self->zero_length_job, job);
    if (chunk->special.zero_length)
        self->zero_length_job = job;
    mh_jobs_order(attempt->jobs, job, self->finish);
    mh_jobs_submit(attempt->jobs, job);
}
