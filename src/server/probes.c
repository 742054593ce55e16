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

/* Appends what makes a query of `documents`, whose columns are d0, d1 and so on, find the lossy ones. */
typedef void (*JsonTest)(GString *query, guint count);

static void
changes_as_text(GString *query, guint count)
{
    for (guint i = 0; i < count; i++)
        g_string_append_printf(query,
                               " %s d%u <> CAST(CAST(d%u AS CHAR) AS JSON)"
                               " OR CAST(d%u AS BINARY) <> CAST(CAST(CAST(d%u AS CHAR) AS JSON) AS BINARY)",
                               i == 0 ? "WHERE" : "OR", i, i, i, i);
}

/* A DECIMAL such as 1.5 equals the double that it becomes, and prints like it. Only its type gives it away. */
static void
holds_decimals(GString *query, guint count)
{
    for (guint i = 0; i < count; i++)
        g_string_append_printf(query, "%sd%u", i == 0 ? ", JSON_TABLE(JSON_EXTRACT(JSON_ARRAY(" : ", ", i);
    g_string_append(query, "), '$**.*', '$**[*]'), '$[*]' COLUMNS (part JSON PATH '$')) AS parts"
                           " WHERE JSON_TYPE(part) = 'DECIMAL'");
}

/* It names the table only once, as it must under LOCK TABLES. */
static gboolean
run_test(MhConn *conn, JsonTest test, const char *source, gpointer const *columns, guint count, gboolean *is_hit,
         GError **error)
{
    g_autoptr(GString) query = g_string_new("SELECT 1 FROM (SELECT ");
    for (guint64 i = 0; i < count; i++)
        mh_sql_append(query, "%s%N AS d%U", i > 0 ? ", " : "", ((const MhColumn *)columns[i])->name, i);
    mh_sql_append(query, "%s) AS documents", source);
    test(query, count);
    g_autoptr(GError) failure = NULL;
    g_autofree char *hit = mh_conn_query_text(conn, &failure, "%s LIMIT 1", query->str);
    *is_hit = hit != NULL && *hit != '\0';
    if (hit != NULL || test != holds_decimals || !mh_error_is_refusal(failure))
        return mh_pass_on(&failure, error);
    /* MySQL 5.7 has no JSON_TABLE. Or the wrapping has taken a deep document over the limit, which must not hide what
     * the other columns hold. */
    *is_hit = count > 1 && failure->code != MH_ER_SYNTAX;
    return TRUE;
}

/* All columns together, and only after a hit one by one. */
static gboolean
find_column(MhConn *conn, JsonTest test, const char *source, const GPtrArray *columns, const MhColumn **found,
            GError **error)
{
    gboolean is_among = columns->len == 1;
    if (columns->len > 1 && !run_test(conn, test, source, columns->pdata, columns->len, &is_among, error))
        return FALSE;
    for (guint i = 0; is_among && i < columns->len && *found == NULL; i++) {
        gboolean is_hit = FALSE;
        if (!run_test(conn, test, source, columns->pdata + i, 1, &is_hit, error))
            return FALSE;
        *found = is_hit ? columns->pdata[i] : NULL;
    }
    return TRUE;
}

gboolean
mh_inspect_json(MhConn *conn, const MhRange *range, const GPtrArray *columns, gboolean thorough, const MhColumn **lossy,
                GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    mh_sql_append_range(all, range);
    g_autofree char *sample = mh_sql("%s LIMIT %U", all->str, (guint64)JSON_SAMPLE_ROWS);
    *lossy = NULL;
    return find_column(conn, changes_as_text, thorough ? all->str : sample, columns, lossy, error) &&
           (*lossy != NULL || find_column(conn, holds_decimals, sample, columns, lossy, error));
}
