/* A chunk goes in as one transaction, with its entry in the journal, or as several where the target limits them. */
#include "myhaul/layout/chunk_file.h"
#include "myhaul/rows/inserts.h"
#include "send.h"

/* What a row takes in a binlog is only guessed: numbers and JSON are larger than their text. */
#define LOG_BYTES_PER_BYTE 2
#define LOG_BYTES_PER_VALUE 8
/* Another program may have put a whole table into one file. */
#define FOREIGN_TRANSACTION_SIZE ((guint64)32 * 1024 * 1024)

/* Some rows of a chunk. */
typedef struct {
    MhTableLoad *table;
    const MhChunk *chunk;
    const char *name; /* the chunk's, in the journal */
    MhStorage *storage;
    guint64 first;
    guint64 rows;
    MhRowReader *decoder; /* stands at `first`, or is NULL */
} Part;

static guint64
lower_limit(const MhServer *server, guint64 limit, const char *variable)
{
    guint64 value = mh_server_variable_number(server, variable);
    return value > 0 ? MIN(limit, value) : limit;
}

guint64
mh_transaction_limit(const MhLoader *loader, gboolean is_transactional)
{
    const MhServer *server = loader->server;
    guint64 limit = G_MAXUINT64;
    if (mh_server_variable_is_on(server, "log_bin") && !loader->options->skip_binlog) {
        limit = lower_limit(server, limit, is_transactional ? "max_binlog_cache_size" : "max_binlog_stmt_cache_size");
        limit = lower_limit(server, limit, "group_replication_transaction_size_limit");
    }
    return mh_server_variable_is_on(server, "wsrep_on") ? lower_limit(server, limit, "wsrep_max_ws_size") : limit;
}

static guint64
rows_per_transaction(const MhTableLoad *table, const MhChunk *chunk)
{
    const MhServer *server = table->loader->server;
    gboolean is_transactional = mh_table_is_transactional(table);
    /* What cannot be rolled back has no second try, so there the guess is for the worst. */
    guint64 row_size = is_transactional ? chunk->bytes / MAX(chunk->checksum.rows, 1) : 2 * chunk->checksum.largest_row;
    guint64 rows =
        mh_transaction_limit(table->loader, is_transactional) / 2 /
        (LOG_BYTES_PER_BYTE * row_size + (guint64)LOG_BYTES_PER_VALUE * (table->definition->columns->len + 1));
    if (!table->loader->catalog->knows_origin && chunk->bytes > 2 * FOREIGN_TRANSACTION_SIZE)
        rows = MIN(rows, chunk->checksum.rows / (chunk->bytes / FOREIGN_TRANSACTION_SIZE));
    if (mh_server_variable_is_on(server, "wsrep_on"))
        rows = lower_limit(server, rows + 1, "wsrep_max_ws_rows") - 1;
    return MAX(rows, 1);
}

static gboolean
is_too_large(const GError *error)
{
    /* The binlog's cache is full, Galera refuses the commit, or Group Replication does. */
    return error->domain == MH_SERVER_ERROR && (error->code == 1197 || error->code == 1180 || error->code == 3100);
}

void
mh_table_report_inexact(MhTableLoad *self, const char *reason)
{
    MH_LOCK_SCOPE(&self->loader->lock);
    if (self->is_inexact)
        return;
    self->is_inexact = TRUE;
    mh_log(self->loader->run->log, MH_LOG_ERROR, "%s: %s", self->table->label, reason);
    atomic_fetch_add(&self->loader->differing_tables, 1);
}

static void
report_approximation(MhTableLoad *table, const MhChunk *chunk)
{
    if (table->loader->options->approximates)
        mh_log(table->loader->run->log, MH_LOG_WARNING, "%s, in %s: %s", table->table->label, chunk->file,
               MH_APPROXIMATED_JSON);
    else
        mh_table_report_inexact(table, MH_APPROXIMATED_JSON ". --direct keeps them, and --translate accepts this");
}

/* The name of an entry in the journal, by which a resumed load still knows that a chunk's rows were approximated. */
static char *
approximation_of(const char *name)
{
    return g_strconcat(name, "/approximated", NULL);
}

static gboolean
is_whole(const Part *part)
{
    return part->rows == part->chunk->checksum.rows;
}

/* Sets `*is_doubtful` for warnings that only reading the rows back can judge. */
static gboolean
judge(const Part *part, const MhReceipt *receipt, gboolean *is_doubtful, GError **error)
{
    const MhTableLoad *table = part->table;
    const char *warnings = receipt->first_warnings->str;
    if (receipt->rows != part->rows)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the server took %" G_GUINT64_FORMAT " rows of %" G_GUINT64_FORMAT "%s%s", receipt->rows,
                       part->rows, *warnings != '\0' ? ": " : "", warnings);
    /* In a table that we did not create, as many warnings may have other causes. */
    gboolean as_foretold =
        is_whole(part) ? receipt->warnings == part->chunk->enum_errors : receipt->warnings <= part->chunk->enum_errors;
    *is_doubtful = receipt->warnings > 0 && !(as_foretold && is_whole(part) && table->target == NULL);
    return !*is_doubtful || table->may_warn || as_foretold ||
           mh_fail(error, MH_ERROR_FAILED, "the server would change values: %s", warnings);
}

static gboolean
seek_rows(Part *part, GError **error)
{
    const MhLoader *loader = part->table->loader;
    if (part->decoder == NULL) {
        part->decoder = mh_chunk_open_rows(part->storage, loader->catalog, part->chunk, error);
        const MhValue *row = NULL;
        for (guint64 i = 0; part->decoder != NULL && i < part->first && (i == 0 || row != NULL); i++)
            if (!mh_row_reader_next(part->decoder, &row, error))
                return FALSE;
    }
    /* The last part reads on to the end of the file, where a row too many would show. */
    if (part->decoder != NULL)
        part->decoder->limit = part->first + part->rows < part->chunk->checksum.rows ? part->rows : G_MAXUINT64;
    return part->decoder != NULL;
}

static gboolean
send_rows(Part *part, MhConn *conn, MhReceipt *receipt, GError **error)
{
    const MhTableLoad *table = part->table;
    const MhCatalog *catalog = table->loader->catalog;
    gboolean by_insert = mh_needs_inserts(table, part->chunk);
    const char *clauses = mh_chunk_load_data_clauses(catalog);
    gboolean as_stored = is_whole(part) && !by_insert && clauses != NULL;
    if (!as_stored && !seek_rows(part, error))
        return FALSE;
    if (by_insert)
        return mh_send_by_insert(table, part->chunk, conn, part->decoder, receipt, error);
    g_autoptr(MhSource) text = as_stored ? mh_chunk_open_text(part->storage, catalog, part->chunk, error)
                                         : mh_tsv_source_new(table->table, part->decoder);
    return text != NULL && mh_send_by_load_data(table, conn, text, as_stored ? clauses : "", receipt, error);
}

static gboolean
attempt_part(MhConn *conn, gpointer data, GError **error)
{
    Part *part = data;
    MhTableLoad *table = part->table;
    g_autoptr(GString) warnings = g_string_new(NULL);
    MhReceipt receipt = { .first_warnings = warnings };
    gboolean is_doubtful = FALSE;
    gboolean is_sent = mh_conn_run(conn, error, "BEGIN") && send_rows(part, conn, &receipt, error) &&
                       judge(part, &receipt, &is_doubtful, error);
    MhEntry entry = {
        MH_STEP_ROWS, table->key, part->name, part->first, part->rows, is_doubtful ? warnings->str : NULL
    };
    const MhJournal *journal = mh_table_is_transactional(table) ? table->loader->journal : NULL;
    if (is_sent && receipt.is_approximate) {
        g_autofree char *name = approximation_of(part->name);
        MhEntry approximation = { .step = MH_STEP_ROWS, .subject = table->key, .part = name, .first = part->first };
        is_sent = mh_journal_add(journal, conn, &approximation, error);
    }
    if (!is_sent || !mh_journal_add(journal, conn, &entry, error) || !mh_conn_run(conn, error, "COMMIT")) {
        mh_conn_run(conn, NULL, "ROLLBACK");
        g_clear_pointer(&part->decoder, mh_row_reader_free);
        return FALSE;
    }
    atomic_fetch_add(&table->loader->steps, journal != NULL);
    if (receipt.is_approximate)
        report_approximation(table, part->chunk);
    MH_LOCK_SCOPE(&table->loader->lock);
    if (is_doubtful && table->doubt == NULL)
        table->doubt = g_strdup(warnings->str);
    return TRUE;
}

static gboolean
load_parts(Part *part, MhConn *conn, GError **error)
{
    const MhLoader *loader = part->table->loader;
    /* What cannot be rolled back cannot be tried again. */
    gboolean can_retry = mh_table_is_transactional(part->table);
    guint64 step = rows_per_transaction(part->table, part->chunk);
    while (part->first < part->chunk->checksum.rows) {
        g_autoptr(GError) failure = NULL;
        part->rows = MIN(step, part->chunk->checksum.rows - part->first);
        if (can_retry ? mh_retry(loader->run, conn, attempt_part, part, &failure) : attempt_part(conn, part, &failure))
            part->first += part->rows;
        else if (can_retry && part->rows > 1 && is_too_large(failure))
            step = part->rows / 2;
        else
            return mh_propagate(&failure, error);
    }
    return TRUE;
}

static gboolean
load_rest(Part *part, MhConn *conn, GError **error)
{
    const MhTableLoad *table = part->table;
    gboolean by_insert = mh_needs_inserts(table, part->chunk);
    if (!mh_conn_use(conn, table->table->database, error))
        return FALSE;
    if (by_insert && !mh_prepare_for_inserts(table, part->chunk, conn, error))
        return FALSE;
    if (!load_parts(part, conn, error))
        return FALSE;
    return !by_insert || mh_clean_up_after_inserts(table, part->chunk, conn, error);
}

gboolean
mh_table_load_chunk(MhTableLoad *self, MhConn *conn, const MhChunk *chunk, GError **error)
{
    const MhLoader *loader = self->loader;
    g_autofree char *name = chunk->offset > 0 ? g_strdup_printf("%s/%" G_GUINT64_FORMAT, chunk->file, chunk->offset)
                                              : g_strdup(chunk->file);
    const MhEntry *done = !self->starts_over ? mh_journal_find(loader->journal, MH_STEP_ROWS, self->key, name) : NULL;
    g_autofree char *approximation = approximation_of(name);
    if (done != NULL && mh_journal_find(loader->journal, MH_STEP_ROWS, self->key, approximation) != NULL)
        report_approximation(self, chunk);
    Part part = { self, chunk, name, .first = done != NULL ? done->amount : 0 };
    gboolean is_due = !self->is_imported && part.first < chunk->checksum.rows;
    g_autoptr(MhStorage) checked =
        is_due ? mh_chunk_fetch(loader->storage, chunk, loader->run->cancellable, error) : NULL;
    part.storage = checked;
    gboolean loaded = !is_due || (checked != NULL && load_rest(&part, conn, error));
    g_clear_pointer(&part.decoder, mh_row_reader_free);
    if (!loaded)
        return mh_fail_while(error, "cannot load %s from %s", self->table->label, chunk->file);
    mh_progress_advance(loader->run->progress, (gint64)chunk->bytes, (gint64)chunk->checksum.rows,
                        is_due ? (gint64)chunk->bytes : 0);
    return TRUE;
}
