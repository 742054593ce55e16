#include "record.h"

#include "myhaul/base/cancel.h"
#include "myhaul/server/activity.h"
#include "myhaul/sql/quote.h"
#include "settings.h"

#define RECORD "mysql." MH_TUNING_TABLE
#define RESIZE_TIMEOUT_MS 120000
#define RESIZE_POLL_MS 100
/* Uptime and the clock are not read in the same instant. */
#define START_TOLERANCE 5

gboolean
mh_record_claim(MhConn *conn, gboolean *is_claimed, GError **error)
{
    g_autofree char *answer = mh_conn_query_text(conn, error, "SELECT GET_LOCK('" MH_TUNING_TABLE "', 0)");
    *is_claimed = g_strcmp0(answer, "1") == 0;
    if (answer == NULL || !mh_conn_run(conn, error, "SET sql_log_bin = 0"))
        return FALSE;
    gboolean is_galera = mh_server_variable_is_on(mh_conn_server(conn), "wsrep_on");
    return !is_galera || mh_conn_run(conn, error, "SET wsrep_on = OFF");
}

gboolean
mh_record_exists(MhConn *conn)
{
    return mh_conn_run(conn, NULL, "SELECT 1 FROM " RECORD " LIMIT 0");
}

static gboolean
read_start_time(MhConn *conn, guint64 *start, GError **error)
{
    g_autofree char *uptime = mh_activity_status_text(conn, "Uptime", error);
    g_autofree char *now = uptime != NULL ? mh_conn_query_text(conn, error, "SELECT UNIX_TIMESTAMP()") : NULL;
    *start = now != NULL ? g_ascii_strtoull(now, NULL, 10) - g_ascii_strtoull(uptime, NULL, 10) : 0;
    return now != NULL;
}

/* A buffer pool is resized in the background, and takes no new size meanwhile. */
static gboolean
await_resizing(MhConn *conn, GError **error)
{
    for (guint waited = 0; waited < RESIZE_TIMEOUT_MS; waited += RESIZE_POLL_MS) {
        g_autofree char *status = mh_activity_status_text(conn, "Innodb_buffer_pool_resize_status", error);
        if (status == NULL || *status == '\0' || strstr(status, "Completed") != NULL ||
            strstr(status, "did not change") != NULL || strstr(status, "failed") != NULL)
            return status != NULL;
        mh_pause(RESIZE_POLL_MS, NULL, NULL);
    }
    return TRUE;
}

static gboolean
set(MhConn *conn, const char *name, guint64 value, GError **error)
{
    if (strcmp(name, MH_REDO_LOG) == 0)
        return mh_conn_run(conn, error, "ALTER INSTANCE %s INNODB REDO_LOG", value != 0 ? "ENABLE" : "DISABLE");
    gboolean resizes = strcmp(name, "innodb_buffer_pool_size") == 0;
    if (resizes && !await_resizing(conn, error))
        return FALSE;
    if (!mh_conn_run(conn, error, "SET GLOBAL %N = %U", name, value))
        return FALSE;
    return !resizes || await_resizing(conn, error);
}

gboolean
mh_record_change(MhConn *conn, const char *name, guint64 value, GError **error)
{
    gboolean is_variable = strcmp(name, MH_REDO_LOG) != 0;
    g_autofree char *present = is_variable ? mh_sql("@@global.%N", name) : g_strdup("1");
    g_autoptr(GError) failure = NULL;
    guint64 start = 0;
    if (!read_start_time(conn, &start, error))
        return FALSE;
    if (!mh_conn_run(conn, error,
                     "CREATE TABLE IF NOT EXISTS " RECORD
                     " (name VARCHAR(64) PRIMARY KEY, earlier BIGINT UNSIGNED NOT NULL, "
                     "tuned BIGINT UNSIGNED, server_start BIGINT UNSIGNED NOT NULL) ENGINE = InnoDB"))
        return FALSE;
    if (!mh_conn_run(conn, error, "INSERT INTO " RECORD " VALUES (%S, %s, NULL, %U)", name, present, start))
        return FALSE;
    /* The value is read back, since the server may have rounded it. */
    if (set(conn, name, value, &failure))
        return !is_variable ||
               mh_conn_run(conn, error, "UPDATE " RECORD " SET tuned = %s WHERE name = %S", present, name);
    if (mh_error_is_denial(failure))
        mh_conn_run(conn, NULL, "DELETE FROM " RECORD " WHERE name = %S", name);
    return mh_propagate(&failure, error);
}

static gboolean
undo_one(MhConn *conn, const MhResult *note, guint64 start, MhLog *log, MhLogLevel level, GError **error)
{
    const char *name = mh_result_text(note, 0);
    guint64 earlier = mh_result_number(note, 1);
    const char *tuned = mh_result_text(note, 2);
    guint64 noted_start = mh_result_number(note, 3);
    /* A restart has put back every setting but that of the redo log. */
    if (strcmp(name, MH_REDO_LOG) != 0) {
        if (!mh_settings_has(name) || MAX(start, noted_start) - MIN(start, noted_start) > START_TOLERANCE)
            return TRUE;
        g_autofree char *present = mh_conn_query_text(conn, error, "SELECT @@global.%N", name);
        if (present == NULL || (tuned != NULL && strcmp(present, tuned) != 0) ||
            strcmp(present, mh_result_text(note, 1)) == 0)
            return present != NULL;
    }
    if (!set(conn, name, earlier, error))
        return mh_fail_while(error, "cannot put %s back to %" G_GUINT64_FORMAT, name, earlier);
    mh_log(log, level, "put %s back to %" G_GUINT64_FORMAT, name, earlier);
    return TRUE;
}

gboolean
mh_record_undo(MhConn *conn, MhLog *log, MhLogLevel level, GError **error)
{
    g_autoptr(GError) first = NULL;
    guint64 start = 0;
    /* The redo log first, and the buffer pool, which takes longest, last. */
    g_autoptr(MhResult) notes =
        read_start_time(conn, &start, &first)
            ? mh_conn_query(conn, &first,
                            "SELECT name, earlier, tuned, server_start FROM " RECORD " ORDER BY name DESC")
            : NULL;
    if (g_error_matches(first, MH_SERVER_ERROR, MH_ER_NO_SUCH_TABLE))
        return TRUE;
    while (notes != NULL && mh_result_next(notes))
        undo_one(conn, notes, start, log, level, first == NULL ? &first : NULL);
    if (first != NULL)
        return mh_propagate(&first, error);
    /* Its commit also makes all earlier ones durable. */
    return mh_conn_run(conn, error, "DROP TABLE " RECORD);
}
