#include "myhaul/server/rows/partition_names.h"

GPtrArray *
mh_list_partitions(MhConn *conn, const MhObject *table, GError **error)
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
