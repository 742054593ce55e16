#include "load_lock.h"

#include "myhaul/base/cancel.h"
#include "myhaul/sql/quote.h"

#define MOST_WORKERS 256
#define OWNER_PATIENCE_SECONDS 3
/* A large chunk or an index build takes a while to roll back. */
#define WORKER_PATIENCE (10 * G_TIME_SPAN_MINUTE)
#define POLL_MS 50

/* A cluster may have no user locks, and then every answer is 0. The journal's key still keeps a chunk from going in
 * twice. */
static gboolean
query_number(MhConn *conn, const char *expression, guint64 *number, GError **error)
{
    g_autoptr(MhResult) row = mh_conn_query_unless_refused(conn, error, "SELECT %s", expression);
    *number = row != NULL && mh_result_next(row) ? mh_result_number(row, 0) : 0;
    return row != NULL;
}

/* It may have just ended, or be another account's and have to end by itself. */
static gboolean
end_session(MhConn *conn, guint64 id, GError **error)
{
    g_autoptr(MhResult) done = id != 0 ? mh_conn_query_unless_refused(conn, error, "KILL %U", id) : NULL;
    return id == 0 || done != NULL;
}

gboolean
mh_load_lock_find_owner(MhConn *conn, const char *load, guint64 *owner, GError **error)
{
    g_autofree char *expression = mh_sql("IS_USED_LOCK(CONCAT('myhaul-load-', %S))", load);
    return query_number(conn, expression, owner, error);
}

gboolean
mh_load_lock_claim(MhConn *owner, const char *load, const char *token, GCancellable *cancellable, GError **error)
{
    g_autofree char *find_self = mh_sql("IS_USED_LOCK(%S)", token);
    g_autofree char *claim = mh_sql("IF(GET_LOCK(%S, %U) AND GET_LOCK(CONCAT('myhaul-load-', %S), %U), 0, 1)", token,
                                    (guint64)OWNER_PATIENCE_SECONDS, load, (guint64)OWNER_PATIENCE_SECONDS);
    guint64 id = 0;
    guint64 is_taken = 0;
    /* An earlier attempt's connection may have outlived it on the server. */
    if (!query_number(owner, find_self, &id, error))
        return FALSE;
    if (!end_session(owner, id, error))
        return FALSE;
    if (!query_number(owner, claim, &is_taken, error))
        return FALSE;
    if (g_cancellable_set_error_if_cancelled(cancellable, error))
        return FALSE;
    if (is_taken == 0)
        return TRUE;
    if (!mh_load_lock_find_owner(owner, load, &id, error))
        return FALSE;
    return mh_fail(error, MH_ERROR_BUSY,
                   "the same load is running on this server, as connection %" G_GUINT64_FORMAT
                   ". If its machine is gone, KILL that connection",
                   id);
}

gboolean
mh_load_lock_clear(MhConn *conn, const char *load, GCancellable *cancellable, GError **error)
{
    g_autoptr(GString) holders = g_string_new(NULL);
    for (guint64 i = 0; i < MOST_WORKERS; i++)
        mh_sql_append(holders, "%sIS_USED_LOCK(CONCAT('myhaul-load-', %S, '-%U'))", i > 0 ? "," : "", load, i);

    for (gint64 deadline = g_get_monotonic_time() + WORKER_PATIENCE;;) {
        g_autoptr(MhResult) row = mh_conn_query_unless_refused(conn, error, "SELECT %s", holders->str);
        if (row == NULL || !mh_result_next(row))
            return row != NULL;
        guint64 left = 0;
        for (guint i = 0; i < MOST_WORKERS; i++) {
            left = MAX(left, mh_result_number(row, i));
            if (!end_session(conn, mh_result_number(row, i), error))
                return FALSE;
        }
        if (left == 0)
            return TRUE;
        if (g_get_monotonic_time() > deadline)
            return mh_fail(error, MH_ERROR_BUSY,
                           "connection %" G_GUINT64_FORMAT " of an earlier load is still at work. Try later", left);
        if (!mh_pause(POLL_MS, cancellable, error))
            return FALSE;
    }
}

gboolean
mh_load_lock_register(MhConn *conn, const char *load, guint worker, GError **error)
{
    g_autofree char *expression = mh_sql("GET_LOCK(CONCAT('myhaul-load-', %S, '-%U'), 0)", load, (guint64)worker);
    guint64 taken = 0;
    return query_number(conn, expression, &taken, error);
}
