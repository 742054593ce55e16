#include "myhaul/checkpoint.h"

#define LSN(name)                                                                                                      \
    "(SELECT CAST(VARIABLE_VALUE AS UNSIGNED) FROM information_schema.GLOBAL_STATUS"                                   \
    " WHERE VARIABLE_NAME = 'INNODB_LSN_" name "')"
/* A checkpoint is followed by its own record. */
#define IS_BEHIND LSN("LAST_CHECKPOINT") " + 24 < %U"
#define PUT_BACK                                                                                                       \
    "SET GLOBAL innodb_max_dirty_pages_pct = most, GLOBAL innodb_max_dirty_pages_pct_lwm = least,"                     \
    " GLOBAL innodb_io_capacity = pace; DO RELEASE_LOCK('myhaul-checkpoint');"

/* innodb_log_checkpoint_now returns only at an instant without writes, and cannot be killed. So a busy server is urged
 * on by its settings instead. The statement itself puts them back, whatever becomes of this process. */
/* clang-format off */
static const char effort[] =
    "BEGIN NOT ATOMIC IF GET_LOCK('myhaul-checkpoint', 5) THEN BEGIN"
    " DECLARE most DOUBLE DEFAULT @@innodb_max_dirty_pages_pct;"
    " DECLARE least DOUBLE DEFAULT @@innodb_max_dirty_pages_pct_lwm;"
    " DECLARE pace BIGINT UNSIGNED DEFAULT @@innodb_io_capacity;"
    " DECLARE seen BIGINT UNSIGNED; DECLARE rounds INT DEFAULT 0;"
    " DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN " PUT_BACK " RESIGNAL; END;"
    " WHILE rounds < 100 AND " IS_BEHIND " DO"
    "  SET seen = " LSN("CURRENT") ", rounds = rounds + 1; DO SLEEP(0.05);"
    "  IF seen = " LSN("CURRENT") " THEN SET GLOBAL innodb_log_checkpoint_now = ON;"
    "  ELSE SET GLOBAL innodb_max_dirty_pages_pct = 0, GLOBAL innodb_io_capacity = @@innodb_io_capacity_max; END IF;"
    " END WHILE; " PUT_BACK " END; END IF; END";
/* clang-format on */

gboolean
mh_checkpoint(MhServer *server, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_CLEANUP, error);
    g_autofree char *now = conn != NULL ? mh_conn_query_text(conn, error, "SELECT " LSN("CURRENT")) : NULL;
    if (now == NULL)
        return FALSE;
    guint64 goal = g_ascii_strtoull(now, NULL, 10);
    while (!g_cancellable_set_error_if_cancelled(cancellable, error)) {
        g_autofree char *is_behind = mh_conn_query_text(conn, error, "SELECT " IS_BEHIND, goal);
        if (is_behind == NULL || strcmp(is_behind, "0") == 0)
            return is_behind != NULL;
        if (!mh_conn_run(conn, error, effort, goal))
            return FALSE;
    }
    return FALSE;
}
