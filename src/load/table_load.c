/* The steps in the life of one table. */
#include "loader.h"
#include "myhaul/chunk_file.h"
#include "myhaul/table_tally.h"

/* MySQL: a foreign key of some other table needs an index of this one. */
static gboolean
misses_referenced_index(const GError *error)
{
    return error->domain == MH_SERVER_ERROR &&
           (error->code == 1822 || error->code == 6125 || error->code == 1215 || error->code == 1005);
}

gboolean
mh_table_create(MhTableLoad *self, MhConn *conn, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_use(conn, self->table->database, &failure) && self->steps != NULL &&
        !mh_run_ddl(self->loader, conn, self->steps->create, &failure) && misses_referenced_index(failure)) {
        g_clear_pointer(&self->steps, mh_table_steps_free);
        g_clear_error(&failure);
    }
    /* ARCHIVE takes no id below its counter. As it deletes nothing, the rows bring the counter back. */
    g_autoptr(GString) uncounted = g_strcmp0(self->table->engine, "ARCHIVE") == 0 && self->table->rows > 0
                                       ? mh_table_def_without_counter(self->definition)
                                       : NULL;
    if (failure == NULL && self->steps == NULL)
        mh_run_ddl(self->loader, conn, uncounted != NULL ? uncounted : self->table->definition, &failure);
    return mh_pass_on(&failure, error) || mh_fail_while(error, "cannot create %s", self->table->label);
}

void
mh_receipt_add(MhReceipt *self, MhConn *conn)
{
    self->rows += mh_conn_affected_rows(conn);
    self->warnings += mh_conn_take_warnings(conn, self->first_warnings);
}

typedef struct {
    MhTableLoad *table;
    const MhChunk *chunk;
} Attempt;

static gboolean
judge(MhTableLoad *table, const MhChunk *chunk, const MhReceipt *receipt, GError **error)
{
    const char *warnings = receipt->first_warnings->str;
    if (receipt->rows != chunk->tally.rows)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the server took %" G_GUINT64_FORMAT " rows of %" G_GUINT64_FORMAT "%s%s", receipt->rows,
                       chunk->tally.rows, *warnings != '\0' ? ": " : "", warnings);
    /* In a table that we did not create, as many warnings may have other causes. */
    gboolean as_foretold = receipt->warnings == chunk->enum_errors;
    if (receipt->warnings == 0 || (as_foretold && table->target == NULL))
        return TRUE;
    if (!table->may_warn && !as_foretold)
        return mh_fail(error, MH_ERROR_FAILED, "the server would change values: %s", warnings);
    MH_LOCK_SCOPE(&table->loader->lock);
    if (table->doubt == NULL)
        table->doubt = g_strdup(warnings);
    return TRUE;
}

static gboolean
attempt_chunk(MhConn *conn, gconstpointer data, GError **error)
{
    const Attempt *attempt = data;
    g_autoptr(GString) warnings = g_string_new(NULL);
    MhReceipt receipt = { .first_warnings = warnings };
    if (mh_conn_run(conn, error, "BEGIN") &&
        (attempt->table->by_insert ? mh_send_by_insert : mh_send_by_load_data)(attempt->table, conn, attempt->chunk,
                                                                               &receipt, error) &&
        judge(attempt->table, attempt->chunk, &receipt, error) && mh_conn_run(conn, error, "COMMIT"))
        return TRUE;
    mh_conn_run(conn, NULL, "ROLLBACK");
    return FALSE;
}

gboolean
mh_table_load_chunk(MhTableLoad *self, MhConn *conn, const MhChunk *chunk, GError **error)
{
    const MhLoader *loader = self->loader;
    Attempt attempt = { self, chunk };
    /* What cannot be rolled back cannot be tried again. */
    gboolean can_retry = mh_object_is_transactional(self->target != NULL ? self->target : self->table);
    if (!mh_chunk_check_file(loader->storage, chunk, loader->run->cancellable, error) ||
        !mh_conn_use(conn, self->table->database, error) ||
        !(can_retry ? mh_retry(loader, conn, attempt_chunk, &attempt, error) : attempt_chunk(conn, &attempt, error)))
        return mh_fail_while(error, "cannot load %s from %s", self->table->label, chunk->file);
    mh_progress_advance(loader->run->progress, (gint64)chunk->bytes, (gint64)chunk->tally.rows, (gint64)chunk->bytes);
    return TRUE;
}

static gboolean
settle_doubt(const MhTableLoad *self, MhConn *conn, GError **error)
{
    MhTally stored = { 0 };
    if (!mh_tally_range(conn, self->table->columns, &(MhRange){ .table = self->table }, &stored, error))
        return mh_fail_while(error, "cannot read back %s", self->table->label);
    return mh_tally_equal(&stored, &self->tally) ||
           mh_fail(error, MH_ERROR_FAILED, "cannot load %s: the server changed values: %s", self->table->label,
                   self->doubt);
}

/* Their values can depend on the session that wrote the row, and no statement can set them. */
static gboolean
check_generated(const MhTableLoad *self, MhConn *conn, GError **error)
{
    const MhObject *table = self->table;
    MhTally stored = { 0 };
    if (table->generated->len == 0 || self->target != NULL || self->tally.rows == 0)
        return TRUE;
    if (!mh_tally_range(conn, table->generated, &(MhRange){ .table = table }, &stored, error))
        return mh_fail_while(error, "cannot read back %s", table->label);
    if (mh_tally_equal(&stored, &self->generated))
        return TRUE;
    g_autoptr(GString) names = g_string_new(NULL);
    mh_sql_append_columns(names, table->generated);
    mh_log(self->loader->run->log, MH_LOG_ERROR,
           "%s: the target computed other values than the source held for a stored generated column (%s). Its "
           "expression depends on the session, as on the time zone, which a load sets to UTC",
           table->label, names->str);
    atomic_fetch_add(&self->loader->differing_tables, 1);
    return TRUE;
}

static gboolean
alter(const MhTableLoad *self, MhConn *conn, const GString *clauses, const char *suffix, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER TABLE %O ", self->table);
    g_string_append(g_string_append_len(statement, clauses->str, (gssize)clauses->len), suffix);
    return mh_conn_use(conn, self->table->database, error) && mh_run_ddl(self->loader, conn, statement, error);
}

gboolean
mh_table_finish(const MhTableLoad *self, MhConn *conn, GError **error)
{
    const MhLoader *loader = self->loader;
    if ((self->doubt != NULL && !settle_doubt(self, conn, error)) || !check_generated(self, conn, error))
        return FALSE;
    for (guint i = 0; self->steps != NULL && i < self->steps->index_clauses->len; i++)
        if (!alter(self, conn, self->steps->index_clauses->pdata[i], "", error))
            return mh_fail_while(error, "cannot build the indexes of %s", self->table->label);
    /* Building an index leaves the primary key's statistics as they were. */
    if (self->steps != NULL && !mh_conn_run(conn, error, "ANALYZE TABLE %O", self->table))
        return mh_fail_while(error, "cannot analyze %s", self->table->label);

    mh_progress_advance(loader->run->progress, (gint64)self->index_cost + 1, 0, 0);
    mh_log(loader->run->log, MH_LOG_DETAIL, "loaded %s: %" G_GUINT64_FORMAT " rows by %s, %s", self->table->label,
           self->tally.rows, self->by_insert ? "INSERT" : "LOAD DATA",
           self->steps != NULL ? "indexes built afterwards" : "indexes in place");
    return TRUE;
}

gboolean
mh_table_add_foreign_keys(const MhTableLoad *self, MhConn *conn, GError **error)
{
    return self->steps == NULL || self->steps->foreign_keys->len == 0 ||
           alter(self, conn, self->steps->foreign_keys, ", ALGORITHM=INPLACE", error) ||
           mh_fail_while(error, "cannot add the foreign keys of %s", self->table->label);
}
