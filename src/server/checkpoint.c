#include "myhaul/server/checkpoint.h"

#define CONNECT_ATTEMPTS 3
#define CONNECT_PAUSE_MS 500

#define RELEASE_LOCK "DO RELEASE_LOCK('myhaul-checkpoint')"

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

/* The lock keeps another load from taking the changed settings for the server's own. */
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
    return mh_conn_run(conn, error, RELEASE_LOCK);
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
wait_for_checkpoint(MhConn *conn, GCancellable *cancellable, char **undo, GError **error)
{
    g_autofree char *now = mh_conn_query_text(conn, error, "SELECT " LSN("CURRENT"));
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

/* A statement that is killed does not reach its end. */
static gboolean
put_settings_back(MhConn *conn, const char *undo)
{
    if (mh_conn_run(conn, NULL, "%s", undo))
        return TRUE;
    g_autoptr(MhConn) other = mh_conn_open(mh_conn_server(conn), MH_SESSION_CLEANUP, NULL);
    return other != NULL && mh_conn_run(other, NULL, "%s", undo);
}

gboolean
mh_checkpoint_through(MhConn *conn, const MhRun *run, GError **error)
{
    g_autofree char *undo = NULL;
    if (wait_for_checkpoint(conn, run->cancellable, &undo, error))
        return TRUE;
    if (undo != NULL && !put_settings_back(conn, undo))
        mh_log(run->log, MH_LOG_WARNING, "unless the server was restarted, put its settings back with: %s", undo);
    mh_conn_run(conn, NULL, RELEASE_LOCK);
    return FALSE;
}

gboolean
mh_checkpoint(MhServer *server, const MhRun *run, GError **error)
{
    g_autoptr(MhConn) conn = connect_with_retries(server, run->cancellable, error);
    return conn != NULL && mh_checkpoint_through(conn, run, error);
}
