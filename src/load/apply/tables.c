#include "tables.h"

#include "myhaul/layout/chunk_file.h"
#include "myhaul/server/schema/histograms.h"
#include "myhaul/server/table_checksum.h"
#include "myhaul/sql/definition/creation.h"
#include "myhaul/sql/quote.h"

MhTableLoad *
mh_table_load_new(MhLoadAttempt *attempt, const MhTablePlan *plan)
{
    MhTableLoad *self = g_new(MhTableLoad, 1);
    *self = (MhTableLoad){ .attempt = attempt,
                           .plan = plan,
                           .table = plan->table,
                           .steps = plan->steps,
                           .counter = plan->counter,
                           .gate = plan->has_one_writer ? mh_jobs_new_gate(attempt->jobs, 1) : NULL,
                           .is_imported = plan->is_imported,
                           .awaits_name = plan->awaits_name,
                           .pending_warnings = g_strdup(plan->pending_warnings) };
    return self;
}

void
mh_table_load_free(MhTableLoad *self)
{
    g_free(self->import_failure);
    g_free(self->pending_warnings);
    g_free(self);
}

void
mh_table_report_inexact(MhTableLoad *self, const char *reason)
{
    MH_LOCK_SCOPE(&self->attempt->lock);
    if (self->is_inexact)
        return;
    self->is_inexact = TRUE;
    mh_log(self->attempt->run->log, MH_LOG_ERROR, "%s: %s", self->table->label, reason);
    atomic_fetch_add(&self->attempt->differing_tables, 1);
}

gboolean
mh_table_check_chunk(const MhTableLoad *self, MhStorage *storage, const MhChunk *chunk, GError **error)
{
    const MhLoadPlan *plan = self->attempt->plan;
    /* The digest of a copy, or of a file with no hash, was taken just now. --verify has the server's rows compared. */
    gboolean is_due = self->plan->is_staged && !plan->state->input.is_copy && chunk->sha256 != NULL &&
                      !plan->options->pauses_before_swap;
    if (!is_due)
        return TRUE;
    g_auto(MhRowShare) share = { .budget = self->attempt->large_rows };
    if (!mh_row_share_cover(&share, chunk->checksum.largest_row, error))
        return FALSE;
    return mh_chunk_check_rows(storage, plan->catalog, chunk, error);
}

/* MySQL: a foreign key of some other table needs an index of this one. */
static gboolean
misses_referenced_index(const GError *error)
{
    return error->domain == MH_SERVER_ERROR &&
           (error->code == MH_ER_FOREIGN_KEY_WITHOUT_INDEX || error->code == MH_ER_FOREIGN_KEY_WITHOUT_UNIQUE_KEY ||
            error->code == MH_ER_CANNOT_ADD_FOREIGN_KEY || error->code == MH_ER_CANNOT_CREATE_TABLE);
}

gboolean
mh_table_create(gpointer data, guint worker, GError **error)
{
    MhTableLoad *self = data;
    MhConn *conn = self->attempt->connections->pdata[worker];
    const MhObject *stored = self->plan->stored;
    g_autoptr(GError) failure = NULL;
    if (self->steps != NULL)
        mh_attempt_create(self->attempt, conn, stored, self->steps->create, &failure);
    if (failure != NULL && misses_referenced_index(failure)) {
        self->steps = NULL;
        g_clear_error(&failure);
    }
    if (self->steps == NULL) {
        g_autoptr(MhTableDef) definition = mh_table_plan_parse_stored(self->plan);
        g_autoptr(GString) whole = mh_table_creation(stored, definition);
        mh_attempt_create(self->attempt, conn, stored, whole, &failure);
    }
    if (!mh_propagate(&failure, error))
        return mh_fail_while(error, "cannot create %s", self->table->label);
    atomic_fetch_add(&self->attempt->commits, !self->plan->starts_over);
    return TRUE;
}

static gboolean
checksum_stored_rows(const MhTableLoad *self, MhConn *conn, const GPtrArray *columns, MhChecksum *stored,
                     GError **error)
{
    const MhObject *table = self->plan->stored;
    const MhRange ordinary = { .table = table };
    const MhRange zero_length = { .table = table, .zero_length_versions = TRUE };
    g_auto(MhRowShare) share = { .budget = self->attempt->large_rows };
    if (!mh_row_share_cover(&share, self->checksum.largest_row, error))
        return FALSE;
    gboolean is_read = mh_checksum_range(conn, columns, &ordinary, stored, error);
    if (is_read && table->row_start != NULL)
        is_read = mh_checksum_range(conn, columns, &zero_length, stored, error);
    return is_read || mh_fail_while(error, "cannot read back %s", table->label);
}

static gboolean
check_pending_warnings(const MhTableLoad *self, MhConn *conn, GError **error)
{
    MhChecksum stored = { 0 };
    if (!checksum_stored_rows(self, conn, self->table->columns, &stored, error))
        return FALSE;
    return mh_checksum_equal(&stored, &self->checksum) ||
           mh_fail(error, MH_ERROR_FAILED, "cannot load %s: the server changed values: %s", self->table->label,
                   self->pending_warnings);
}

/* Their values can depend on the session that wrote the row, and no statement can set them. */
static gboolean
check_generated(const MhTableLoad *self, MhConn *conn, GError **error)
{
    const MhObject *table = self->table;
    MhChecksum stored = { 0 };
    if (!self->plan->checks_generated || self->checksum.rows == 0)
        return TRUE;
    if (!checksum_stored_rows(self, conn, table->generated, &stored, error))
        return FALSE;
    if (mh_checksum_equal(&stored, &self->generated))
        return TRUE;
    g_autoptr(GString) names = g_string_new(NULL);
    mh_sql_append_columns(names, table->generated);
    mh_log(self->attempt->run->log, MH_LOG_ERROR,
           "%s: the target computed other values than the source held for a stored generated column (%s). Its "
           "expression depends on the session, as on the time zone, which a load sets to UTC%s",
           table->label, names->str, table->definition == NULL ? ", or it is not the source's expression" : "");
    atomic_fetch_add(&self->attempt->differing_tables, 1);
    return TRUE;
}

static gboolean
build_indexes(const MhTableLoad *self, MhConn *conn, const MhObject *stored, GError **error)
{
    if (self->steps == NULL || self->steps->index_clauses->len == 0)
        return TRUE;
    if (!mh_attempt_throttle(self->attempt, 0, error))
        return FALSE;
    if (!mh_conn_use(conn, self->table->database, error))
        return FALSE;
    return mh_build_indexes(self->attempt->run, conn, stored, self->steps, &self->attempt->commits, error);
}

static gboolean
restore_counter(const MhTableLoad *self, MhConn *conn, const MhObject *stored, GError **error)
{
    if (self->counter <= 1)
        return TRUE;
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER TABLE %O AUTO_INCREMENT = %U", stored, self->counter);
    g_autoptr(MhTableDef) definition = mh_table_plan_parse(self->plan);
    mh_table_append_kept_defaults(statement, definition);
    gboolean is_set = !definition->versioned || mh_conn_run(conn, error, "SET system_versioning_alter_history = KEEP");
    if (is_set)
        is_set = mh_run_ddl(self->attempt->run, conn, statement, error);
    return is_set || mh_fail_while(error, "cannot restore the AUTO_INCREMENT of %s", self->table->label);
}

gboolean
mh_restore_counters(MhLoadAttempt *attempt, GError **error)
{
    MH_FOREACH (const MhTableLoad, table, attempt->tables) {
        gboolean is_emptied =
            !attempt->plan->is_cleared && table->plan->target != NULL && mh_plan_clears(attempt->plan, table->table);
        if (is_emptied && !restore_counter(table, attempt->conn, table->table, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_table_finish(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *self = data;
    const MhLoadAttempt *attempt = self->attempt;
    MhConn *conn = attempt->connections->pdata[worker];
    const MhObject *stored = self->awaits_name ? self->plan->import_name : self->plan->stored;
    if (self->pending_warnings != NULL && !check_pending_warnings(self, conn, error))
        return FALSE;
    if (!check_generated(self, conn, error))
        return FALSE;
    if (!build_indexes(self, conn, stored, error))
        return mh_fail_while(error, "cannot build the indexes of %s", self->table->label);
    /* A table that is appended to may be in use, and ANALYZE can hold up its queries. */
    if (self->checksum.rows > 0 && !self->plan->appends && !mh_analyze_table(conn, stored, error))
        return mh_fail_while(error, "cannot analyze %s", self->table->label);
    if (!restore_counter(self, conn, stored, error))
        return FALSE;

    mh_progress_advance(attempt->run->progress, (gint64)self->plan->index_cost + 1, 0, 0);
    mh_log(attempt->run->log, MH_LOG_DETAIL, "loaded %s: %" G_GUINT64_FORMAT " rows by %s, %s", self->table->label,
           self->checksum.rows,
           self->is_imported       ? "import"
           : self->plan->by_insert ? "INSERT"
                                   : "LOAD DATA",
           self->steps != NULL ? "indexes built afterwards" : "indexes in place");
    return TRUE;
}

static gboolean
add_foreign_keys(const MhTableLoad *self, MhConn *conn, GError **error)
{
    if (self->steps == NULL || self->steps->foreign_keys->len == 0)
        return TRUE;
    if (!mh_conn_use(conn, self->table->database, error))
        return FALSE;
    if (!mh_add_foreign_keys(self->attempt->run, conn, self->table, self->steps, error))
        return FALSE;
    atomic_fetch_add(&self->attempt->commits, 1);
    return TRUE;
}

static gboolean
restore_histograms(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *self = data;
    const MhLoadAttempt *attempt = self->attempt;
    const MhObject *table = self->table;
    if (!mh_histograms_fit(table, attempt->plan->server)) {
        mh_log(attempt->run->log, MH_LOG_INFO,
               "%s: its histograms are left out, since the target keeps none of that kind", table->label);
        return TRUE;
    }
    g_autoptr(GError) failure = NULL;
    if (mh_histograms_restore(attempt->connections->pdata[worker], self->plan->stored, &failure))
        return TRUE;
    if (self->plan->target == NULL || mh_error_is_disconnection(failure))
        return mh_propagate(&failure, error) ||
               mh_fail_while(error, "cannot restore the histograms of %s", table->label);
    mh_log(attempt->run->log, MH_LOG_WARNING, "%s keeps its definition, which does not take the dump's histograms: %s",
           table->label, failure->message);
    return TRUE;
}

gboolean
mh_complete_tables(MhLoadAttempt *attempt, GError **error)
{
    MH_FOREACH (const MhTableLoad, table, attempt->tables)
        if (!add_foreign_keys(table, attempt->conn, error))
            return mh_fail_while(error, "cannot add the foreign keys of %s", table->table->label);
    MH_FOREACH (MhTableLoad, table, attempt->tables)
        if (table->table->histograms->len > 0 && !table->plan->appends)
            mh_jobs_run(attempt->jobs, "restore histograms", restore_histograms, table, NULL,
                        (double)table->table->bytes, NULL);
    return mh_jobs_wait(attempt->jobs, error);
}
