/* Brings the optimizer's statistics up to date.
 *
 * InnoDB counts a table by itself once it gets its second row, in a thread that may come too early, or much later. For
 * a table of a few rows, ANALYZE would mostly repeat that work and its fsyncs. So those wait until the end, and are
 * analyzed only if InnoDB's count is not the number of rows that were loaded. */
#include "myhaul/server/cluster.h"
#include "myhaul/server/schema/histograms.h"
#include "tables.h"

/* Until a table is opened anew, the server may take each value of an index for unique. Among so few rows, that
 * changes no plan. */
#define FEW_ROWS 10

/* Replicas have their own statistics, and ANALYZE is what reaches them. With use_stat_tables, it may collect more. */
static gboolean
may_spare_analyzing(const MhLoadPlan *plan)
{
    const MhServer *server = plan->server;
    const char *stat_tables = mh_server_variable(server, "use_stat_tables");
    gboolean is_logged = mh_server_variable_is_on(server, "log_bin") && !plan->options->skip_binlog;
    return !is_logged && !mh_server_is_galera(server) && g_strcmp0(stat_tables, "COMPLEMENTARY") != 0 &&
           g_strcmp0(stat_tables, "PREFERABLY") != 0;
}

static gboolean
analyze(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *self = data;
    return mh_analyze_table(self->attempt->connections->pdata[worker], mh_table_as_stored(self), error) ||
           mh_fail_while(error, "cannot analyze %s", self->table->label);
}

gboolean
mh_table_update_statistics(MhTableLoad *self, guint worker, GError **error)
{
    /* A table that is appended to may be in use, and ANALYZE can hold up its queries. */
    if (self->checksum.rows == 0 || self->plan->appends)
        return TRUE;
    self->awaits_statistics = self->checksum.rows <= FEW_ROWS && mh_table_plan_creates(self->plan) &&
                              self->steps == NULL && !self->is_imported && may_spare_analyzing(self->attempt->plan);
    return self->awaits_statistics || analyze(self, worker, error);
}

/* From a table's name to its rows, as InnoDB has last counted them. Empty if the account may not see that. */
static GHashTable *
read_counts(MhConn *conn, const char *database, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query_unless_refused(
        conn, error,
        "SELECT table_name, n_rows FROM mysql.innodb_table_stats WHERE database_name = %S AND n_rows <= %U", database,
        (guint64)FEW_ROWS);
    if (rows == NULL)
        return NULL;
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (mh_result_next(rows))
        g_hash_table_insert(counts, g_strdup(mh_result_text(rows, 0)), GUINT_TO_POINTER(mh_result_number(rows, 1)));
    return counts;
}

static GPtrArray *
list_miscounted(const MhLoadAttempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GHashTable) databases =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    MH_FOREACH (MhTableLoad, table, attempt->tables) {
        const MhObject *stored = table->plan->stored;
        if (!table->awaits_statistics)
            continue;
        GHashTable *counts = g_hash_table_lookup(databases, stored->database);
        if (counts == NULL) {
            counts = read_counts(attempt->conn, stored->database, error);
            if (counts == NULL)
                return NULL;
            g_hash_table_insert(databases, stored->database, counts);
        }
        if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, stored->name)) != table->checksum.rows)
            g_ptr_array_add(tables, table);
    }
    return g_steal_pointer(&tables);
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
mh_complete_statistics(const MhLoadAttempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) miscounted = list_miscounted(attempt, error);
    if (miscounted == NULL)
        return mh_fail_while(error, "cannot read the tables' statistics");
    MH_FOREACH (MhTableLoad, table, miscounted)
        mh_jobs_run(attempt->jobs, "analyze table", analyze, table, NULL, 0, NULL);
    if (!mh_jobs_wait(attempt->jobs, error))
        return FALSE;
    MH_FOREACH (MhTableLoad, table, attempt->tables)
        if (table->table->histograms->len > 0 && !table->plan->appends)
            mh_jobs_run(attempt->jobs, "restore histograms", restore_histograms, table, NULL,
                        (double)table->table->bytes, NULL);
    return mh_jobs_wait(attempt->jobs, error);
}
