#include "myhaul/server/schema/presence.h"
#include "myhaul/sql/quote.h"

gboolean
mh_inspect_presence(MhConn *conn, const MhObject *used, MhPresence *presence, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    if (mh_object_is_like_table(used)) {
        g_string_append(statement, "SELECT 1");
        MH_FOREACH (const MhColumn, column, used->columns)
            if (!column->nullable)
                mh_sql_append(statement, ", %N", column->name);
        mh_sql_append(statement, " FROM %O", used);
        mh_conn_prepare(conn, statement, &failure);
    } else {
        G_GNUC_UNUSED g_autoptr(MhResult) row =
            mh_conn_query(conn, &failure, "SHOW CREATE %s %O", mh_object_kind_names[used->kind], used);
    }
    *presence = MH_PRESENT;
    if (failure == NULL || !mh_error_is_refusal(failure) || mh_error_is_contention(failure))
        return mh_propagate(&failure, error);
    int number = failure->code;
    if (number == MH_ER_NO_SUCH_TABLE || number == MH_ER_BAD_DATABASE || number == MH_ER_NO_SUCH_ROUTINE)
        *presence = MH_ABSENT;
    else if (number == MH_ER_BAD_COLUMN || number == MH_ER_VIEW_INVALID)
        *presence = MH_PRESENT_IN_PART;
    return TRUE;
}

GHashTable *
mh_inspect_loadable_functions(MhConn *conn, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    /* Only this list has those that components bring. */
    gboolean has_full_list = mh_server_variable(server, "information_schema_stats_expiry") != NULL &&
                             mh_server_variable_is_on(server, "performance_schema");
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) rows =
        mh_conn_query(conn, &failure,
                      has_full_list ? "SELECT UDF_NAME FROM performance_schema.user_defined_functions"
                                    : "SELECT name FROM mysql.func");
    if (rows == NULL && !mh_error_is_denial(failure)) {
        mh_propagate(&failure, error);
        return NULL;
    }
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (rows != NULL && mh_result_next(rows))
        g_hash_table_add(names, g_ascii_strdown(mh_result_text(rows, 0), -1));
    return names;
}
