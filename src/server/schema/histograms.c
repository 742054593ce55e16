#include "myhaul/server/schema/histograms.h"

#include "myhaul/server/schema/listing.h"
#include "myhaul/sql/table/statistics_sql.h"

#define FIRST_WITH_HISTOGRAMS 80003
#define FIRST_THAT_TAKES_DATA 80031
#define FIRST_WITH_AUTO_UPDATE 80400
/* The most that is kept for a table, so that its record stays within the format's limit. The target computes the rest.
 */
#define MOST_DATA ((gsize)512 * 1024)

/* Each yields the database, the table, the column, the buckets, whether it updates itself, and the data. */
#define MYSQL_QUERY                                                                                                    \
    "SELECT SCHEMA_NAME, TABLE_NAME, COLUMN_NAME, HISTOGRAM->>'$.\"number-of-buckets-specified\"',"                    \
    " HISTOGRAM->>'$.\"auto-update\"' = 'true', HISTOGRAM FROM information_schema.COLUMN_STATISTICS"                   \
    " WHERE SCHEMA_NAME = %S ORDER BY 2, 3"
#define MARIADB_QUERY                                                                                                  \
    "SELECT db_name, table_name, column_name, 0, 0, NULL FROM mysql.column_stats WHERE db_name = %S ORDER BY 2, 3"

static gsize
data_size(const MhObject *table)
{
    gsize size = 0;
    for (guint i = 0; i < table->histograms->len; i++) {
        const char *data = ((const MhHistogram *)table->histograms->pdata[i])->data;
        size += data != NULL ? strlen(data) : 0;
    }
    return size;
}

static gboolean
read_database(MhConn *conn, const char *database, GHashTable *tables, gboolean *is_visible, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    gboolean is_mariadb = mh_server_is_mariadb(server);
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) rows = mh_conn_query(conn, &failure, is_mariadb ? MARIADB_QUERY : MYSQL_QUERY, database);
    if (rows == NULL && is_mariadb && mh_error_is_denial(failure)) {
        if (is_visible != NULL)
            *is_visible = FALSE;
        return TRUE;
    }
    while (rows != NULL && mh_result_next(rows)) {
        g_autofree char *key =
            mh_inspect_key(server, MH_OBJECT_TABLE, mh_result_text(rows, 0), mh_result_text(rows, 1));
        const MhObject *table = g_hash_table_lookup(tables, key);
        if (table == NULL)
            continue;
        gboolean has_room = data_size(table) + mh_result_value(rows, 5).length <= MOST_DATA;
        MhHistogram histogram = { .column = g_strdup(mh_result_text(rows, 2)),
                                  .buckets = (guint)mh_result_number(rows, 3),
                                  .updates_itself = mh_result_number(rows, 4) != 0,
                                  .data = has_room ? g_strdup(mh_result_text(rows, 5)) : NULL };
        g_ptr_array_add(table->histograms, g_memdup2(&histogram, sizeof histogram));
    }
    if (failure != NULL)
        mh_fail_while(&failure, "cannot read the histograms of database %s", database);
    return mh_propagate(&failure, error);
}

gboolean
mh_histograms_read(MhConn *conn, const GPtrArray *objects, gboolean *is_visible, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    if (mh_server_version_number(server) < FIRST_WITH_HISTOGRAMS)
        return TRUE;
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (MhObject, table, objects)
        if (table->kind == MH_OBJECT_TABLE && table->omission == NULL)
            g_hash_table_insert(tables, mh_inspect_key(server, table->kind, table->database, table->name), table);
    g_autoptr(GHashTable) databases = g_hash_table_new(g_str_hash, g_str_equal);
    MH_FOREACH (const MhObject, table, objects) {
        gboolean is_first = table->kind == MH_OBJECT_TABLE && g_hash_table_add(databases, table->database);
        if (is_first && !read_database(conn, table->database, tables, is_visible, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_histograms_fit(const MhObject *table, const MhServer *server)
{
    return table->histograms->len > 0 && mh_histograms_are_mariadbs(table) == mh_server_is_mariadb(server) &&
           mh_server_version_number(server) >= FIRST_WITH_HISTOGRAMS;
}

gboolean
mh_server_updates_histograms(const MhServer *server)
{
    return mh_server_version_number(server) >= FIRST_WITH_AUTO_UPDATE;
}

/* ANALYZE reports its failures as rows. */
static gboolean
analyze(MhConn *conn, const char *statement, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "%s", statement);
    while (rows != NULL && mh_result_next(rows))
        if (g_ascii_strcasecmp(mh_result_text(rows, 2), "error") == 0)
            return mh_fail(error, MH_ERROR_FAILED, "%s", mh_result_text(rows, 3));
    return rows != NULL;
}

static gboolean
restore_one(MhConn *conn, const MhObject *table, const MhHistogram *histogram, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    if (histogram->data != NULL && mh_server_version_number(server) >= FIRST_THAT_TAKES_DATA) {
        g_autofree char *setting = mh_histogram_setting_statement(table, histogram);
        g_autoptr(GError) failure = NULL;
        if (analyze(conn, setting, &failure) || mh_error_is_disconnection(failure))
            return mh_propagate(&failure, error);
    }
    gboolean updates_itself = histogram->updates_itself && mh_server_updates_histograms(server);
    g_autofree char *computing = mh_histogram_computing_statement(table, histogram, updates_itself);
    return analyze(conn, computing, error);
}

gboolean
mh_histograms_restore(MhConn *conn, const MhObject *table, GError **error)
{
    if (mh_histograms_are_mariadbs(table)) {
        g_autofree char *statement = mh_persistent_statistics_statement(table);
        return analyze(conn, statement, error);
    }
    for (guint i = 0; i < table->histograms->len; i++)
        if (!restore_one(conn, table, table->histograms->pdata[i], error))
            return FALSE;
    return TRUE;
}
