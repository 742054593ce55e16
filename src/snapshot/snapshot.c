#include "myhaul/server/errors.h"
#include "myhaul/server/locks.h"
#include "myhaul/server/position.h"
#include "myhaul/server/replica.h"
#include "snapshot_private.h"

/* Each holder keeps every held table open on the server. */
#define MOST_TABLE_HANDLES 1000

MhSnapshot *
mh_snapshot_new(MhServer *server, MhSnapshotOptions options, const MhRun *run, GError **error)
{
    g_autoptr(MhSnapshot) self = g_new0(MhSnapshot, 1);
    self->server = server;
    self->options = options;
    self->run = run;
    self->tables = g_ptr_array_new();
    self->held = g_ptr_array_new();
    pthread_mutex_init(&self->lock, NULL);

    gboolean is_single = options.lock.method == MH_LOCK_SINGLE;
    guint extra = !is_single || options.needs_spare;
    self->workers = mh_conn_open_many(server, MH_SESSION_READ, (is_single ? 1 : run->threads) + extra, NULL, error);
    if (self->workers == NULL)
        return NULL;
    self->owns_control = extra > 0;
    self->control =
        self->owns_control ? g_ptr_array_steal_index(self->workers, self->workers->len - 1) : self->workers->pdata[0];
    return g_steal_pointer(&self);
}

void
mh_snapshot_free(MhSnapshot *self)
{
    g_clear_pointer(&self->holders, g_ptr_array_unref);
    g_clear_pointer(&self->workers, g_ptr_array_unref);
    if (self->owns_control)
        mh_conn_free(self->control);
    g_clear_pointer(&self->watch, mh_ddl_watch_free);
    g_ptr_array_unref(self->tables);
    g_ptr_array_unref(self->held);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConn *
mh_snapshot_control(const MhSnapshot *self)
{
    return self->control;
}

MhConn *
mh_snapshot_spare(const MhSnapshot *self)
{
    return self->owns_control ? self->control : NULL;
}

guint
mh_snapshot_worker_count(const MhSnapshot *self)
{
    return self->workers->len;
}

MhConn *
mh_snapshot_worker(const MhSnapshot *self, guint worker)
{
    return self->workers->pdata[worker];
}

gboolean
mh_snapshot_holds(const MhSnapshot *self, const MhObject *table)
{
    return self->options.lock.method != MH_LOCK_NONE && table->has_rows && !mh_object_is_transactional(table);
}

/* Only the connection that holds a table sees it as it was, so to read in parallel several must hold it. */
static gboolean
connect_holders(MhSnapshot *self, const GPtrArray *objects, GError **error)
{
    guint64 bytes = 0;
    for (guint i = 0; i < objects->len; i++) {
        MhObject *table = objects->pdata[i];
        if (table->has_rows)
            g_ptr_array_add(mh_snapshot_holds(self, table) ? self->held : self->tables, table);
        bytes += mh_snapshot_holds(self, table) ? table->bytes : 0;
    }
    if (self->held->len == 0)
        return TRUE;
    guint64 useful = MIN(bytes / self->options.bytes_per_holder + 1, MOST_TABLE_HANDLES / self->held->len);
    self->holder_count = (guint)CLAMP(useful, 1, self->workers->len);
    self->unread_held_tables = self->held->len;
    self->holders = mh_conn_open_many(self->server, MH_SESSION_READ, self->holder_count, self->control, error);
    return self->holders != NULL;
}

static gboolean
set_lock_waits(const MhSnapshot *self, GError **error)
{
    guint seconds = MAX(self->options.lock.timeout, 1);
    for (guint i = 0; i < self->workers->len; i++)
        if (!mh_conn_set_lock_wait(self->workers->pdata[i], seconds, error))
            return FALSE;
    return mh_conn_set_lock_wait(self->control, seconds, error);
}

/* A managed MySQL may grant the backup lock and deny the global one. Otherwise DDL can only be watched for. */
static gboolean
guard_against_ddl(MhSnapshot *self, MhLockMethod method, const MhPowers *powers, const GPtrArray *objects,
                  GError **error)
{
    if (method == MH_LOCK_BACKUP || method == MH_LOCK_NONE || self->watch != NULL || self->blocks_ddl)
        return TRUE;
    if (method > MH_LOCK_FTWRL && self->options.lock.method == MH_LOCK_AUTO && powers->backup_lock &&
        !mh_server_is_mariadb(self->server))
        self->blocks_ddl = mh_lock_briefly(self->control, mh_conn_lock_backup, NULL);
    if (self->blocks_ddl)
        return TRUE;

    gboolean can_release = TRUE;
    for (guint i = 0; i < self->workers->len; i++)
        can_release = can_release && mh_conn_allow_release(self->workers->pdata[i]);
    if (!can_release)
        mh_log(self->run->log, MH_LOG_INFO,
               "DDL on a table that has been read will wait until the dump ends; GRANT BINLOG ADMIN would free it");
    self->watch = set_lock_waits(self, error) ? mh_ddl_watch_new(self->control, objects, error) : NULL;
    return self->watch != NULL;
}

static gboolean
leaves_another_way(MhLockMethod method, const GError *failure)
{
    if (method == MH_LOCK_OPTIMISTIC && failure->domain == MH_ERROR && failure->code != MH_ERROR_FAILED)
        return TRUE;
    /* A managed service has its own ways to say no. */
    return method < MH_LOCK_SINGLE && mh_error_is_refusal(failure) && !mh_error_is_contention(failure);
}

static gboolean
can_prove_without_lock(const MhSnapshot *self)
{
    for (guint i = 0; i < self->tables->len; i++)
        if (!mh_object_is_transactional(self->tables->pdata[i]))
            return FALSE;
    /* A replica would be paused. */
    g_autoptr(GPtrArray) upstreams = mh_upstream_list_new();
    G_GNUC_UNUSED g_autoptr(GArray) channels = mh_replica_channels(self->control, upstreams, NULL);
    return mh_conn_proof_obstacle(self->control) == NULL && upstreams->len == 0;
}

static gboolean
open_by_best_method(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error)
{
    MhPowers powers;
    if (!mh_inspect_powers(self->control, objects, &powers, error))
        return FALSE;
    powers.backup_lock &= !self->options.lock.skips_backup_lock && !mh_server_may_share_storage(self->server);
    g_autoptr(MhLocker) locker = mh_locker_new(self->control, &self->options.lock, self->run);
    if (!powers.process && self->options.lock.method != MH_LOCK_NONE)
        mh_log(self->run->log, MH_LOG_INFO, "without PROCESS, the long queries of other accounts cannot be seen");
    gboolean is_auto = self->options.lock.method == MH_LOCK_AUTO;
    gboolean is_trial = self->options.lock.tries_optimistic && self->options.lock.method == MH_LOCK_NONE &&
                        can_prove_without_lock(self);
    for (MhLockMethod method = is_trial ? MH_LOCK_OPTIMISTIC : self->options.lock.method;;
         method = is_trial ? MH_LOCK_NONE : method + 1) {
        g_autoptr(GError) failure = NULL;
        if (is_auto)
            method = mh_method_next(method, &powers, self->control);
        if (!guard_against_ddl(self, method, &powers, objects, error))
            return FALSE;
        if (mh_method_open(method, self, locker, origin, &failure)) {
            origin->lock_method = g_strdup(mh_lock_method_names[method]);
            gboolean has_resumed = mh_locker_resume(locker, error);
            origin->lock_seconds = mh_locker_seconds(locker);
            return has_resumed;
        }
        if (!(is_auto || is_trial) || !leaves_another_way(method, failure) ||
            (self->blocks_ddl && method == MH_LOCK_BACKUP))
            return mh_propagate(&failure, error);
        mh_log(self->run->log, MH_LOG_DETAIL, "passing over the method %s: %s", mh_lock_method_names[method],
               failure->message);
        if (!mh_locker_resume(locker, error))
            return FALSE;
    }
}

static void
announce(const MhSnapshot *self, const MhOrigin *origin)
{
    gboolean to_the_end = self->blocks_ddl && mh_server_backup_lock_blocks_myisam(self->server);
    if (strcmp(origin->lock_method, mh_lock_method_names[MH_LOCK_NONE]) != 0)
        mh_log(self->run->log, MH_LOG_INFO, "snapshot taken with --lock %s; DDL %s", origin->lock_method,
               !self->blocks_ddl ? "on a table not yet read would fail the dump"
               : to_the_end      ? "waits until the dump ends, as do writes to any MyISAM table"
                                 : "waits until the dump ends");
    if (self->held->len == 0)
        return;
    mh_log(self->run->log, MH_LOG_INFO, "non-transactional tables (%u, such as %s) block their writers until %s",
           self->held->len, ((const MhObject *)self->held->pdata[0])->label,
           to_the_end ? "the dump ends; the method ftwrl would free them once they are read" : "they have been read");
}

gboolean
mh_snapshot_open(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error)
{
    if (!connect_holders(self, objects, error) || !open_by_best_method(self, objects, origin, error) ||
        !set_lock_waits(self, error) ||
        (self->watch != NULL && !mh_ddl_watch_check_start(self->watch, self->control, error)))
        return FALSE;
    for (guint i = 0; self->watch != NULL && i < self->workers->len; i++)
        if (!mh_conn_mark_locks(self->workers->pdata[i], error))
            return FALSE;
    for (guint i = 0; self->options.pins_clock && i < self->workers->len + self->holder_count; i++)
        mh_conn_pin_clock(i < self->workers->len ? self->workers->pdata[i]
                                                 : self->holders->pdata[i - self->workers->len],
                          origin->time);
    origin->witness = g_strdup(mh_conn_tag(self->control));
    origin->blocks_ddl = self->blocks_ddl;
    announce(self, origin);
    return TRUE;
}

guint
mh_snapshot_holder_count(const MhSnapshot *self)
{
    return self->holder_count;
}

MhConn *
mh_snapshot_borrow(MhSnapshot *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return g_ptr_array_steal_index(self->holders, self->holders->len - 1);
}

void
mh_snapshot_give_back(MhSnapshot *self, MhConn *holder)
{
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(self->holders, holder);
}

void
mh_snapshot_table_done(MhSnapshot *self, const MhObject *table)
{
    MH_LOCK_SCOPE(&self->lock);
    if (mh_snapshot_holds(self, table) && --self->unread_held_tables == 0)
        g_ptr_array_set_size(self->holders, 0);
}

gboolean
mh_snapshot_vouch(MhSnapshot *self, guint worker, const MhObject *object, gboolean rows, GError **error)
{
    if (self->watch == NULL || (rows && mh_snapshot_holds(self, object)))
        return TRUE;
    MhConn *conn = self->workers->pdata[worker];
    return (rows ? mh_ddl_watch_check_table : mh_ddl_watch_check_definition)(self->watch, conn, object, error) &&
           mh_conn_release_locks(conn, error);
}

gboolean
mh_snapshot_confirm(MhSnapshot *self, GError **error)
{
    return !self->blocks_ddl || mh_conn_run(self->control, error, "DO 0") ||
           mh_fail_while(error, "the backup lock did not last to the end of the dump");
}
