#include "myhaul/snapshot/locker.h"

#include "myhaul/base/text.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/locks.h"
#include "myhaul/server/position.h"
#include "myhaul/server/replica.h"

/* A lock that merely waits already holds up writers, so each attempt is short. Servers take no less than this. */
#define ATTEMPT_SECONDS 1
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 4000

struct MhLocker {
    MhConn *control;
    const MhLockOptions *options;
    const MhRun *run;
    gint64 deadline;
    gint64 attempt_start; /* 0 while nothing is held or awaited */
    GTimeSpan spent;
    GHashTable *named; /* the long queries that have been reported */

    MhConn *replication; /* survives a cancellation, so that appliers are started again */
    GPtrArray *paused;   /* names of channels */
    gboolean has_announced_pause;

    const char *xa_doubt; /* from before snapshots were opened without a lock */
    guint64 xa_endings;
};

MhLocker *
mh_locker_new(MhConn *control, const MhLockOptions *options, const MhRun *run)
{
    MhLocker *self = g_new0(MhLocker, 1);
    self->control = control;
    self->options = options;
    self->run = run;
    self->deadline = g_get_monotonic_time() + options->timeout * G_TIME_SPAN_SECOND;
    self->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->paused = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void
mh_locker_free(MhLocker *self)
{
    g_autoptr(GError) failure = NULL;
    if (!mh_locker_resume(self, &failure))
        mh_log(self->run->log, MH_LOG_ERROR, "%s", failure->message);
    g_clear_pointer(&self->replication, mh_conn_free);
    g_ptr_array_unref(self->paused);
    g_hash_table_unref(self->named);
    g_free(self);
}

static gboolean
set_applying(MhLocker *self, const char *channel, gboolean applying, GError **error)
{
    if (self->replication == NULL)
        self->replication = mh_conn_open(mh_conn_server(self->control), MH_SESSION_CLEANUP, error);
    return self->replication != NULL && mh_replica_set_applying(self->replication, channel, applying, error);
}

/* So that the position in the sources is exact. */
static gboolean
pause_appliers(MhLocker *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) upstreams = mh_upstream_list_new();
    g_autoptr(GArray) channels = mh_replica_channels(self->control, upstreams, &failure);
    for (guint i = 0; failure == NULL && i < channels->len; i++) {
        const MhChannel *channel = &g_array_index(channels, MhChannel, i);
        if (!channel->is_applying || channel->unpausable != NULL)
            continue;
        if (!self->has_announced_pause)
            mh_log(self->run->log, MH_LOG_INFO,
                   "pausing replication; if myhaul is killed meanwhile, START REPLICA SQL_THREAD brings it back");
        self->has_announced_pause = TRUE;
        /* A STOP that was cut off may have taken effect. */
        if (set_applying(self, channel->position->channel, FALSE, &failure) || !mh_error_is_denial(failure))
            g_ptr_array_add(self->paused, g_strdup(channel->position->channel));
    }
    return failure == NULL || mh_error_is_denial(failure) || mh_propagate(&failure, error) ||
           mh_fail_while(error, "cannot pause replication");
}

gboolean
mh_locker_resume(MhLocker *self, GError **error)
{
    self->spent += self->attempt_start != 0 ? g_get_monotonic_time() - self->attempt_start : 0;
    self->attempt_start = 0;
    gboolean resumed = TRUE;
    for (guint i = 0; i < self->paused->len; i++) {
        const char *channel = self->paused->pdata[i];
        if (set_applying(self, channel, TRUE, NULL))
            continue;
        g_clear_pointer(&self->replication, mh_conn_free);
        if (!set_applying(self, channel, TRUE, resumed ? error : NULL) && resumed) {
            mh_fail_hint(error, "Start it by hand");
            resumed = mh_fail_while(error, "the applier of replication channel '%s' was left stopped", channel);
        }
    }
    g_ptr_array_set_size(self->paused, 0);
    return resumed;
}

static gboolean
deal_with(MhLocker *self, const MhStatement *query, const char *lock, GError **error)
{
    g_autofree char *description = mh_statement_describe(query);
    if (self->options->kill_long_queries && !query->must_live && query->seconds >= self->options->long_query_seconds) {
        mh_log(self->run->log, MH_LOG_WARNING, "killing a long query that is in the way of the %s: %s", lock,
               description);
        return mh_activity_kill(self->control, query, error) || mh_fail_while(error, "cannot kill the long query");
    }
    if (g_hash_table_add(self->named, g_strdup_printf("%" G_GUINT64_FORMAT " %s", query->id, query->text)))
        mh_log(self->run->log, MH_LOG_INFO, "the %s waits for a long query: %s", lock, description);
    return TRUE;
}

/* Unless it got the lock, `*obstacle` says what was in the way. */
static gboolean
try_once(MhLocker *self, const MhLockRequest *request, char **obstacle, GError **error)
{
    g_autoptr(GPtrArray) queries = mh_find_long_queries(self->control, request->reach, self->run->cancellable, error);
    if (queries == NULL)
        return FALSE;
    for (guint i = 0; i < queries->len; i++)
        if (!deal_with(self, queries->pdata[i], request->name, error))
            return FALSE;
    if (queries->len > 0) {
        g_autofree char *first = mh_statement_describe(queries->pdata[0]);
        *obstacle = g_strdup_printf("a long query is in its way (%s). Try later, raise --lock-timeout, or use "
                                    "--kill-long-queries",
                                    first);
        return TRUE;
    }

    g_autoptr(GError) failure = NULL;
    if (!pause_appliers(self, error))
        return FALSE;
    self->attempt_start = g_get_monotonic_time();
    if (request->attempt(request->data, &failure))
        return TRUE;
    if (!mh_locker_resume(self, error))
        return FALSE;
    *obstacle = g_strdup("another session holds a lock in its way. Try later, or raise --lock-timeout");
    return mh_error_is_contention(failure) || mh_propagate(&failure, error) ||
           mh_fail_while(error, "cannot take the %s", request->name);
}

gboolean
mh_locker_acquire(MhLocker *self, const MhLockRequest *request, GError **error)
{
    for (guint pause = FIRST_PAUSE_MS;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
        g_autofree char *obstacle = NULL;
        if (!try_once(self, request, &obstacle, error))
            return FALSE;
        if (obstacle == NULL)
            return TRUE;
        gint64 left_ms = (self->deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
        /* A query that was just killed deserves one more look. */
        if (left_ms <= 0 && (pause > FIRST_PAUSE_MS || !self->options->kill_long_queries))
            return mh_fail(error, MH_ERROR_BUSY, "the %s was not granted within %u seconds: %s", request->name,
                           self->options->timeout, obstacle);
        mh_log(self->run->log, MH_LOG_DETAIL, "the %s was not granted; trying again", request->name);
        if (!mh_pause((guint)CLAMP(left_ms, FIRST_PAUSE_MS, pause), self->run->cancellable, error))
            return FALSE;
    }
}

double
mh_locker_seconds(const MhLocker *self)
{
    return (double)self->spent / G_TIME_SPAN_SECOND;
}

gboolean
mh_lock_briefly(MhConn *conn, gboolean (*lock)(MhConn *, GError **), GError **error)
{
    return mh_conn_set_lock_wait(conn, ATTEMPT_SECONDS, error) && lock(conn, error);
}

gboolean
mh_lock_tables_briefly(MhConn *conn, const GPtrArray *tables, gboolean allow_inserts, MhConn *warden, GError **error)
{
    return mh_conn_set_lock_wait(conn, ATTEMPT_SECONDS, error) &&
           mh_conn_lock_tables(conn, tables, allow_inserts, warden, ATTEMPT_SECONDS, error);
}

typedef struct {
    MhConn *global;
    MhConn *backup; /* NULL for no backup lock */
} GlobalLock;

/* MySQL's DDL, waiting for the backup lock, would hold up the global one; MariaDB cannot take them in that order. */
static gboolean
attempt_global(gpointer data, GError **error)
{
    const GlobalLock *lock = data;
    if (!mh_lock_briefly(lock->global, mh_conn_flush_tables, error))
        return FALSE;
    gboolean backup_first = lock->backup != NULL && mh_server_is_mariadb(mh_conn_server(lock->global));
    if (backup_first && !mh_lock_briefly(lock->backup, mh_conn_lock_backup, error))
        return FALSE;
    if (!mh_conn_lock_global(lock->global, error)) {
        if (backup_first)
            mh_conn_unlock_backup(lock->backup, NULL);
        return FALSE;
    }
    if (lock->backup == NULL || backup_first || mh_lock_briefly(lock->backup, mh_conn_lock_backup, error))
        return TRUE;
    mh_conn_unlock(lock->global, NULL);
    return FALSE;
}

gboolean
mh_locker_acquire_global(MhLocker *self, MhConn *conn, gboolean with_backup_lock, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    GlobalLock lock = { conn, with_backup_lock ? self->control : NULL };
    MhLockRequest request = { "global read lock",
                              { .reads = !mh_server_is_mariadb(server) || !mh_server_has_backup_lock(server) },
                              attempt_global,
                              &lock };
    return mh_locker_acquire(self, &request, error);
}

static gboolean
describe_upstreams(const MhLocker *self, gboolean is_trusted, MhOrigin *origin, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) upstreams = mh_upstream_list_new();
    g_autoptr(GArray) channels = mh_replica_channels(self->control, upstreams, &failure);
    if (channels == NULL && mh_error_is_denial(failure) && mh_replica_seems_set_up(self->control))
        mh_log(self->run->log, MH_LOG_WARNING,
               "the replica's position in its source is left out: it needs GRANT SLAVE MONITOR");
    if (channels == NULL)
        return mh_error_is_denial(failure) || mh_propagate(&failure, error);
    for (guint i = 0; i < channels->len; i++) {
        const MhChannel *channel = &g_array_index(channels, MhChannel, i);
        const char *doubt = channel->may_have_gaps        ? "its parallel applier has failed, and may have left gaps"
                            : !channel->is_applying       ? NULL
                            : channel->unpausable != NULL ? channel->unpausable
                                                          : "the account may not pause replication";
        channel->position->position_exact = is_trusted && doubt == NULL;
        if (is_trusted && doubt != NULL)
            mh_log(self->run->log, MH_LOG_WARNING, "the position in the source %s is not exact: %s",
                   channel->position->host, doubt);
    }
    g_clear_pointer(&origin->upstreams, g_ptr_array_unref);
    origin->upstreams = upstreams->len > 0 ? g_steal_pointer(&upstreams) : NULL;
    return TRUE;
}

void
mh_locker_watch_xa(MhLocker *self)
{
    self->xa_endings = mh_conn_xa_endings(self->control);
    self->xa_doubt = mh_conn_xa_doubt(self->control);
}

/* Without a lock, a transaction may have been prepared as the snapshots opened, and be committed by now. */
static const char *
find_xa_doubt(const MhLocker *self, gboolean is_still)
{
    const char *doubt = mh_conn_xa_doubt(self->control);
    if (doubt != NULL || is_still)
        return doubt;
    return mh_conn_xa_endings(self->control) != self->xa_endings ? "XA transactions were running" : self->xa_doubt;
}

gboolean
mh_locker_describe_instant(MhLocker *self, gboolean position_is_known, gboolean is_still, MhOrigin *origin,
                           GError **error)
{
    g_free(origin->time);
    origin->time = mh_text_time_now();

    g_autoptr(GError) failure = NULL;
    if (!position_is_known && !mh_conn_read_position(self->control, origin, &failure) && mh_error_is_denial(failure))
        mh_log(self->run->log, MH_LOG_WARNING, "there will be no binlog position: %s", failure->message);
    else if (!mh_propagate(&failure, error))
        return mh_fail_while(error, "cannot read the binlog position");

    const char *xa_doubt = origin->consistent ? find_xa_doubt(self, is_still) : NULL;
    gboolean has_position = origin->binlog_file != NULL || origin->gtid_set != NULL;
    origin->position_exact = (position_is_known || is_still) && has_position && xa_doubt == NULL;
    if (!describe_upstreams(self, origin->consistent && xa_doubt == NULL, origin, error))
        return mh_fail_while(error, "cannot read the replica's position");
    if (xa_doubt != NULL && (has_position || origin->upstreams != NULL))
        mh_log(self->run->log, MH_LOG_WARNING, "the binlog position is not exact: %s", xa_doubt);
    return TRUE;
}
