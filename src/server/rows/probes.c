#include "myhaul/server/probes.h"

GPtrArray *
mh_inspect_partitions(MhConn *conn, const MhObject *table, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(
        conn, error,
        "SELECT PARTITION_NAME FROM information_schema.PARTITIONS WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S"
        " AND PARTITION_NAME IS NOT NULL AND IFNULL(SUBPARTITION_ORDINAL_POSITION, 1) = 1"
        " AND CAST(TABLE_SCHEMA AS BINARY) = %S AND CAST(TABLE_NAME AS BINARY) = %S"
        " ORDER BY PARTITION_ORDINAL_POSITION",
        table->database, table->name, table->database, table->name);
    if (rows == NULL)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    while (mh_result_next(rows))
        g_ptr_array_add(names, g_strdup(mh_result_text(rows, 0)));
    return names;
}

gboolean
mh_inspect_estimate(MhConn *conn, const MhRange *range, guint64 *rows, GError **error)
{
    g_autoptr(GString) source = g_string_new(NULL);
    mh_sql_append_range(source, range);
    g_autoptr(MhResult) plan = mh_conn_query(conn, error, "EXPLAIN FORMAT=TRADITIONAL SELECT 1%s", source->str);
    if (plan == NULL)
        return FALSE;
    *rows = mh_result_next(plan) ? mh_result_number(plan, mh_result_column(plan, "rows")) : 0;
    *rows = MAX(*rows, 1);
    return TRUE;
}

gboolean
mh_inspect_count(MhConn *conn, const MhRange *range, guint64 *rows, GError **error)
{
    g_autoptr(GString) source = g_string_new(NULL);
    mh_sql_append_range(source, range);
    g_autofree char *count = mh_conn_query_text(conn, error, "SELECT COUNT(*)%s", source->str);
    *rows = count != NULL ? g_ascii_strtoull(count, NULL, 10) : 0;
    return count != NULL;
}
