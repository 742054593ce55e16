#include "myhaul/server/checkpoint.h"

#include "myhaul/server/connection/conn.h"

#define CONNECT_ATTEMPTS 3
#define CONNECT_PAUSE_MS 500

#define LSN(name)                                                                                                      \
    "(SELECT CAST(VARIABLE_VALUE AS UNSIGNED) FROM information_schema.GLOBAL_STATUS"                                   \
    " WHERE VARIABLE_NAME = 'INNODB_LSN_" name "')"
/* A checkpoint is followed by its own record. */
#define IS_BEHIND LSN("LAST_CHECKPOINT") " + 24 < %U"

/* innodb_log_checkpoint_now returns only at an instant without writes, and cannot be killed. So a busy server is made
 * to flush faster by its settings instead. The statement itself puts them back, whatever becomes of this process. */
/* clang-format off */
static const char flush_sql[] =
    "BEGIN NOT ATOMIC DECLARE seen BIGINT UNSIGNED; DECLARE rounds INT DEFAULT 0;"
    " WHILE rounds < 100 AND " IS_BEHIND " DO"
    "  SET seen = " LSN("CURRENT") ", rounds = rounds + 1; DO SLEEP(0.05);"
    "  IF seen = " LSN("CURRENT") " THEN SET GLOBAL innodb_log_checkpoint_now = ON;"
    "  ELSE SET GLOBAL innodb_max_dirty_pages_pct = 0, GLOBAL innodb_io_capacity = @@innodb_io_capacity_max; END IF;"
    " END WHILE; %s; END";
/* clang-format on */

static const char undo_query[] = "SELECT CONCAT('SET GLOBAL innodb_max_dirty_pages_pct = ',"
                                 " @@innodb_max_dirty_pages_pct, ', GLOBAL innodb_max_dirty_pages_pct_lwm = ',"
                                 " @@innodb_max_dirty_pages_pct_lwm, ', GLOBAL innodb_io_capacity = ',"
                                 " @@innodb_io_capacity)";

/* The lock keeps another load from taking the changed settings for the server's own. It ends with the connection. */
static gboolean
speed_up_flushing(MhConn *conn, guint64 goal, char **undo, GError **error)
{
    g_autofree char *is_ours = mh_conn_query_text(conn, error, "SELECT GET_LOCK('myhaul-checkpoint', 5)");
    if (g_strcmp0(is_ours, "1") != 0)
        return is_ours != NULL;
    *undo = mh_conn_query_text(conn, error, undo_query);
    if (*undo == NULL || !mh_conn_run(conn, error, flush_sql, goal, *undo))
        return FALSE;
    g_clear_pointer(undo, g_free);
    return TRUE;
}

/* For a moment, the server still counts a connection that has just been closed against the account's limit. */
static MhConn *
connect_with_retries(MhServer *server, GCancellable *cancellable, GError **error)
{
    for (guint left = CONNECT_ATTEMPTS; left > 1; left--) {
        MhConn *conn = mh_conn_open(server, MH_SESSION_CLEANUP, NULL);
        if (conn != NULL)
            return conn;
        if (!mh_pause(CONNECT_PAUSE_MS, cancellable, error))
            return NULL;
    }
    return mh_conn_open(server, MH_SESSION_CLEANUP, error);
}

static gboolean
wait_for_checkpoint(MhServer *server, GCancellable *cancellable, char **undo, GError **error)
{
    g_autoptr(MhConn) conn = connect_with_retries(server, cancellable, error);
    g_autofree char *now = conn != NULL ? mh_conn_query_text(conn, error, "SELECT " LSN("CURRENT")) : NULL;
    if (now == NULL)
        return FALSE;
    guint64 goal = g_ascii_strtoull(now, NULL, 10);
    while (!g_cancellable_set_error_if_cancelled(cancellable, error)) {
        g_autofree char *is_behind = mh_conn_query_text(conn, error, "SELECT " IS_BEHIND, goal);
        if (is_behind == NULL || strcmp(is_behind, "0") == 0)
            return is_behind != NULL;
        if (!speed_up_flushing(conn, goal, undo, error))
            return FALSE;
    }
    return FALSE;
}

gboolean
mh_checkpoint(MhServer *server, const MhRun *run, GError **error)
{
    g_autofree char *undo = NULL;
    if (wait_for_checkpoint(server, run->cancellable, &undo, error))
        return TRUE;
    /* A statement that is killed does not reach its end. */
    g_autoptr(MhConn) conn = undo != NULL ? mh_conn_open(server, MH_SESSION_CLEANUP, NULL) : NULL;
    if (undo != NULL && (conn == NULL || !mh_conn_run(conn, NULL, "%s", undo)))
        mh_log(run->log, MH_LOG_WARNING, "unless the server was restarted, put its settings back with: %s", undo);
    return FALSE;
}
