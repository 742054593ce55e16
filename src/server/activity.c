#include "myhaul/activity.h"

#include "internal.h"

#define NO_SUCH_THREAD 1094

static void
statement_free(gpointer data)
{
    MhStatement *statement = data;
    g_free(statement->user);
    g_free(statement->text);
    g_free(statement);
}

static gboolean
is_ours(MhServer *server, guint64 id)
{
    MH_LOCK_SCOPE(&server->lock);
    for (guint i = 0; i < server->connections->len; i++)
        if (((const MhConn *)server->connections->pdata[i])->id == id)
            return TRUE;
    return FALSE;
}

GPtrArray *
mh_activity_statements(MhConn *conn, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(conn, error,
                                             "SELECT ID, USER, TIME, LEFT(INFO, %U) FROM information_schema.PROCESSLIST"
                                             " WHERE INFO IS NOT NULL AND COMMAND <> 'Sleep' AND ID <> CONNECTION_ID()",
                                             (guint64)MH_STATEMENT_TEXT_LIMIT);
    if (rows == NULL)
        return NULL;
    GPtrArray *statements = g_ptr_array_new_with_free_func(statement_free);
    while (mh_result_next(rows)) {
        MhStatement *statement = g_new(MhStatement, 1);
        *statement = (MhStatement){ .id = mh_result_number(rows, 0),
                                    .user = g_strdup(mh_result_text(rows, 1)),
                                    .text = g_strdup(mh_result_text(rows, 3)),
                                    .is_ours = is_ours(conn->server, mh_result_number(rows, 0)),
                                    .is_system = g_strcmp0(mh_result_text(rows, 1), "system user") == 0 };
        /* An applier's time is its lag, and may be negative. */
        if (!statement->is_system && mh_result_text(rows, 2) != NULL && *mh_result_text(rows, 2) != '-')
            statement->seconds = mh_result_number(rows, 2);
        g_ptr_array_add(statements, statement);
    }
    return statements;
}

gboolean
mh_activity_kill(MhConn *conn, const MhStatement *statement, GError **error)
{
    g_autoptr(GError) failure = NULL;
    return mh_conn_run(conn, &failure, "KILL QUERY %U", statement->id) ||
           g_error_matches(failure, MH_SERVER_ERROR, NO_SUCH_THREAD) || mh_pass_on(&failure, error);
}

gboolean
mh_activity_status(MhConn *conn, const char *names, guint64 *sum, GError **error)
{
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    g_autoptr(GString) quoted = g_string_new("''");
    for (char **name = list; *name != NULL; name++)
        mh_sql_append(quoted, ",%S", *name);
    g_autoptr(MhResult) rows =
        mh_conn_query(conn, error, "SHOW GLOBAL STATUS WHERE Variable_name IN (%s)", quoted->str);
    if (rows == NULL)
        return FALSE;
    guint found = 0;
    for (*sum = 0; mh_result_next(rows); found++)
        *sum += mh_result_number(rows, 1);
    return found == g_strv_length(list) ||
           mh_fail(error, MH_ERROR_USAGE, "the server has no status variable %s", names);
}

gboolean
mh_activity_history(MhConn *conn, guint64 *length)
{
    if (mh_server_is_mariadb(conn->server))
        return mh_activity_status(conn, "Innodb_history_list_length", length, NULL);
    g_autofree char *count = mh_conn_query_text(
        conn, NULL, "SELECT `COUNT` FROM information_schema.INNODB_METRICS WHERE NAME = 'trx_rseg_history_len'");
    return count != NULL && g_ascii_string_to_unsigned(count, 10, 0, G_MAXUINT64, length, NULL);
}
