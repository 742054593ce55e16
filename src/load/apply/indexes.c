#include "myhaul/load/apply/indexes.h"

#include "myhaul/sql/quote.h"

static gboolean
alter(const MhRun *run, MhConn *conn, const MhObject *table, const GString *clauses, const char *suffix, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "ALTER TABLE %O ", table);
    g_string_append(g_string_append_len(statement, clauses->str, (gssize)clauses->len), suffix);
    return mh_run_ddl(run, conn, statement, error);
}

gboolean
mh_build_indexes(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps,
                 atomic_ullong *commits, GError **error)
{
    for (guint i = 0; i < steps->index_clauses->len; i++) {
        if (!alter(run, conn, table, steps->index_clauses->pdata[i], "", error))
            return FALSE;
        if (commits != NULL)
            atomic_fetch_add(commits, 1);
    }
    return TRUE;
}

gboolean
mh_add_foreign_keys(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps, GError **error)
{
    return alter(run, conn, table, steps->foreign_keys, ", ALGORITHM=INPLACE", error);
}

gboolean
mh_analyze_table(MhConn *conn, const MhObject *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run(conn, &failure, "ANALYZE TABLE %O", table))
        return TRUE;
    return mh_error_is_denial(failure) || mh_propagate(&failure, error);
}
