/* Questions about a table's rows that do not read them all. */
#include "myhaul/inspect.h"

#define JSON_SAMPLE_ROWS 200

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

gboolean
mh_inspect_stillborn(MhConn *conn, const MhRange *range, gboolean *found, GError **error)
{
    if (range->table->row_start == NULL)
        return TRUE;
    MhRange others = *range;
    others.stillborn = TRUE;
    g_autoptr(GString) source = g_string_new(NULL);
    mh_sql_append_range(source, &others);
    g_autofree char *hit = mh_conn_query_text(conn, error, "SELECT 1%s LIMIT 1", source->str);
    *found = hit != NULL && *hit != '\0';
    return hit != NULL;
}

/* A DECIMAL such as 1.5 equals the double that it becomes, and prints like it. Only its type gives it away. */
static gboolean
find_decimals(MhConn *conn, const char *documents, gboolean *found, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *hit = mh_conn_query_text(
        conn, &failure,
        "SELECT 1 FROM (%s) AS documents, JSON_TABLE(JSON_EXTRACT(JSON_ARRAY(document), '$**.*', '$**[*]'), '$[*]'"
        " COLUMNS (part JSON PATH '$')) AS parts WHERE JSON_TYPE(part) = 'DECIMAL' LIMIT 1",
        documents);
    /* MySQL 5.7 has no JSON_TABLE, and the wrapping takes the deepest documents over the limit. */
    if (hit == NULL && !mh_error_is_refusal(failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    *found = hit != NULL && *hit != '\0';
    return TRUE;
}

gboolean
mh_inspect_json(MhConn *conn, const MhRange *range, const MhColumn *column, gboolean thorough, gboolean *lossy,
                GError **error)
{
    g_autoptr(GString) documents = g_string_new(NULL);
    mh_sql_append(documents, "SELECT %N AS document", column->name);
    mh_sql_append_range(documents, range);
    g_autofree char *sample = mh_sql("%s LIMIT %U", documents->str, (guint64)JSON_SAMPLE_ROWS);

    g_autofree char *hit = mh_conn_query_text(
        conn, error,
        "SELECT 1 FROM (%s) AS documents WHERE document <> CAST(CAST(document AS CHAR) AS JSON)"
        " OR CAST(document AS BINARY) <> CAST(CAST(CAST(document AS CHAR) AS JSON) AS BINARY) LIMIT 1",
        thorough ? documents->str : sample);
    if (hit == NULL)
        return FALSE;
    *lossy = *hit != '\0';
    return *lossy || find_decimals(conn, sample, lossy, error);
}
