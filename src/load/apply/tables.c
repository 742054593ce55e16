#include "tables.h"

#include "myhaul/layout/chunk_file.h"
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
mh_table_checks_chunk(const MhTableLoad *self, const MhChunk *chunk)
{
    const MhLoadPlan *plan = self->attempt->plan;
    /* The digest of a copy, or of a file with no hash, was taken just now. --verify has the server's rows compared. */
    return self->plan->is_staged && !plan->state->input.is_copy && chunk->sha256 != NULL &&
           !plan->options->pauses_before_swap;
}

gboolean
mh_table_check_chunk(const MhTableLoad *self, MhStorage *storage, const MhChunk *chunk, GError **error)
{
    if (!mh_table_checks_chunk(self, chunk))
        return TRUE;
    g_auto(MhRowShare) share = { .budget = self->attempt->large_rows };
    if (!mh_row_share_cover(&share, chunk->checksum.largest_row, error))
        return FALSE;
    return mh_chunk_check_rows(storage, self->attempt->plan->catalog, chunk, error);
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
    MhTableLoad *self = data;
    const MhLoadAttempt *attempt = self->attempt;
    MhConn *conn = attempt->connections->pdata[worker];
    const MhObject *stored = mh_table_as_stored(self);
    if (!build_indexes(self, conn, stored, error))
        return mh_fail_while(error, "cannot build the indexes of %s", self->table->label);
    if (!mh_table_update_statistics(self, worker, error))
        return FALSE;
    if (!restore_counter(self, conn, stored, error))
        return FALSE;
    /* This comes last, since ALTER TABLE would wait for those who read. */
    mh_table_submit_read_back(self);

    mh_progress_advance(attempt->run->progress, (gint64)self->plan->index_cost + 1, 0, 0);
    mh_log(attempt->run->log, MH_LOG_DETAIL, "loaded %s: %" G_GUINT64_FORMAT " rows by %s, %s", self->table->label,
           self->checksum.rows,
           self->is_imported       ? "import"
           : self->plan->by_insert ? "INSERT"
                                   : "LOAD DATA",
           self->steps != NULL ? "indexes built afterwards" : "indexes in place");
    return TRUE;
}

gboolean
mh_complete_tables(MhLoadAttempt *attempt, GError **error)
{
    mh_submit_foreign_keys(attempt);
    if (!mh_jobs_wait(attempt->jobs, error))
        return FALSE;
    return mh_complete_statistics(attempt, error);
}
