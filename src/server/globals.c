#include "myhaul/server/globals.h"

#include "myhaul/server/connection/conn.h"
#include "myhaul/sql/quote.h"

/* Adds the opposite statement to `undo`. */
static gboolean
change(MhServer *server, GPtrArray *undo, const char *name, const char *statement, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_CLEANUP, error);
    if (conn == NULL)
        return mh_fail_while(error, "%s", statement);
    /* A number has no character set, and must not be quoted. The server may lack the variable, if the statement is in a
     * versioned comment for other servers. */
    g_autoptr(MhResult) row = mh_conn_query_unless_refused(
        conn, error, "SELECT IF(CHARSET(@@global.%N) = 'binary', @@global.%N, QUOTE(@@global.%N))", name, name, name);
    if (row == NULL || !mh_conn_run(conn, error, "%s", statement))
        return mh_fail_while(error, "%s", statement);
    if (mh_result_next(row))
        g_ptr_array_add(
            undo, mh_sql("SET GLOBAL %N = %s", name, mh_result_text(row, 0) != NULL ? mh_result_text(row, 0) : "NULL"));
    return TRUE;
}

/* Tries all, and fails with the first refusal. */
static gboolean
put_back(MhServer *server, GPtrArray *undo, GError **error)
{
    g_autoptr(GError) first = NULL;
    g_autoptr(MhConn) conn = undo->len > 0 ? mh_conn_open(server, MH_SESSION_CLEANUP, &first) : NULL;
    g_autoptr(GString) left = g_string_new(NULL);
    while (undo->len > 0) {
        g_autofree char *statement = g_ptr_array_steal_index(undo, undo->len - 1);
        if (conn == NULL || !mh_conn_run(conn, first == NULL ? &first : NULL, "%s", statement))
            g_string_append_printf(left, " %s;", statement);
    }
    if (first != NULL)
        mh_fail_hint(&first, "The server keeps the changed settings until you run:%s", left->str);
    return mh_propagate(&first, error);
}

gboolean
mh_run_with_globals(MhServer *server, const GPtrArray *globals, MhWorkFunc work, gconstpointer data, const MhRun *run,
                    GError **error)
{
    g_autoptr(GPtrArray) undo = g_ptr_array_new_with_free_func(g_free);
    gboolean is_set = TRUE;
    for (guint i = 0; is_set && i < globals->len; i += 2)
        is_set = change(server, undo, globals->pdata[i], globals->pdata[i + 1], error);
    if (is_set && work(data, run, error))
        return put_back(server, undo, error);
    g_autoptr(GError) failure = NULL;
    if (!put_back(server, undo, &failure))
        mh_log(run->log, MH_LOG_ERROR, "%s", failure->message);
    return FALSE;
}
