/* The snapshot protocol. A snapshot has a control connection, a worker connection for each thread and, if there are
 * non-transactional tables, "holders": connections that keep those "held" tables under LOCK TABLES. Its states:
 *
 *   1. Connected  Nothing is locked.
 *   2. Locking    A method (methods.c) stops writes, in short attempts (locker.c). With --lock auto, a method that the
 *                 server refuses gives way to the next. Without a backup lock, the schema is noted first (ddl_watch.c).
 *   3. Locked     Each worker starts its transaction, and the binlog position is recorded. Then writes go on.
 *   4. Open       Only the held tables stay locked, until the last of them is read, and DDL if there is a backup lock.
 *
 * The methods optimistic and single stop no writes to transactional tables. They start the transactions again and again
 * until the binlog proves their position (server/replication/position.c). The method none promises nothing.
 *
 * With any other method, all workers and holders see the same instant, and DDL is either kept out or noticed. A failed
 * attempt leaves nothing locked, and an applier that was paused is started again, even after a cancellation. */
#include "methods.h"
#include "myhaul/server/locks.h"
#include "myhaul/server/replication/position.h"
#include "myhaul/server/replication/replica.h"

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
    guint extra = !is_single || options.separates_control;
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
    MH_FOREACH (MhObject, table, objects) {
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
guard_against_ddl(MhSnapshot *self, MhLockMethod method, const MhDumpPrivileges *privileges, const GPtrArray *objects,
                  GError **error)
{
    if (method == MH_LOCK_BACKUP || method == MH_LOCK_NONE || self->watch != NULL || self->blocks_ddl)
        return TRUE;
    if (method > MH_LOCK_FTWRL && self->options.lock.method == MH_LOCK_AUTO && privileges->backup_lock &&
        !mh_server_is_mariadb(self->server))
        self->blocks_ddl = mh_conn_lock_backup(self->control, NULL);
    if (self->blocks_ddl)
        return TRUE;

    gboolean can_release = TRUE;
    for (guint i = 0; can_release && i < self->workers->len; i++)
        can_release = mh_conn_allow_release(self->workers->pdata[i]);
    if (!can_release)
        mh_log(self->run->log, MH_LOG_INFO,
               "DDL on a table that has been read will wait until the dump ends; GRANT BINLOG ADMIN would free it");
    if (!set_lock_waits(self, error))
        return FALSE;
    self->watch = mh_ddl_watch_new(self->control, objects, error);
    return self->watch != NULL;
}

static gboolean
may_fall_back(MhLockMethod method, const GError *failure)
{
    if (method == MH_LOCK_OPTIMISTIC && failure->domain == MH_ERROR && failure->code != MH_ERROR_FAILED)
        return TRUE;
    /* A managed service may refuse a lock with any error, whatever the grants say. */
    return method < MH_LOCK_SINGLE && mh_error_is_refusal(failure) && !mh_error_is_contention(failure);
}

static gboolean
can_prove_without_lock(const MhSnapshot *self)
{
    for (guint i = 0; i < self->tables->len; i++)
        if (!mh_object_is_transactional(self->tables->pdata[i]))
            return FALSE;
    /* A replica would be paused. */
    g_autoptr(GPtrArray) channels = mh_replica_states(self->control, NULL);
    return mh_conn_why_unprovable(self->control) == NULL && (channels == NULL || channels->len == 0);
}

static gboolean
open_by_best_method(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error)
{
    MhDumpPrivileges privileges;
    if (!mh_inspect_dump_privileges(self->control, objects, &privileges, error))
        return FALSE;
    privileges.backup_lock &= !self->options.lock.skips_backup_lock && !mh_server_may_share_storage(self->server);
    g_autoptr(MhLocker) locker = mh_locker_new(self->control, &self->options.lock, self->run);
    if (!privileges.process && self->options.lock.method != MH_LOCK_NONE)
        mh_log(self->run->log, MH_LOG_INFO, "without PROCESS, the long queries of other accounts cannot be seen");
    gboolean is_auto = self->options.lock.method == MH_LOCK_AUTO;
    gboolean is_trial = self->options.lock.tries_optimistic && self->options.lock.method == MH_LOCK_NONE &&
                        can_prove_without_lock(self);
    for (MhLockMethod method = is_trial ? MH_LOCK_OPTIMISTIC : self->options.lock.method;;
         method = is_trial ? MH_LOCK_NONE : method + 1) {
        g_autoptr(GError) failure = NULL;
        if (is_auto)
            method = mh_method_next(method, &privileges, self->control);
        if (!guard_against_ddl(self, method, &privileges, objects, error))
            return FALSE;
        if (mh_method_open(method, self, locker, origin, &failure)) {
            origin->lock_method = g_strdup(mh_lock_method_names[method]);
            gboolean has_resumed = mh_locker_resume(locker, error);
            origin->lock_seconds = mh_locker_seconds(locker);
            return has_resumed;
        }
        if (!(is_auto || is_trial) || !may_fall_back(method, failure) || (self->blocks_ddl && method == MH_LOCK_BACKUP))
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
    if (!connect_holders(self, objects, error))
        return FALSE;
    if (!open_by_best_method(self, objects, origin, error))
        return FALSE;
    if (!set_lock_waits(self, error))
        return FALSE;
    if (self->watch != NULL && !mh_ddl_watch_check_start(self->watch, self->control, error))
        return FALSE;
    /* A rollback to this point releases the metadata locks of the tables that a worker has read. */
    for (guint i = 0; self->watch != NULL && i < self->workers->len; i++)
        if (!mh_conn_run(self->workers->pdata[i], error, "SAVEPOINT no_locks"))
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
mh_snapshot_check_ddl(MhSnapshot *self, guint worker, const MhObject *object, gboolean rows, GError **error)
{
    if (self->watch == NULL || (rows && mh_snapshot_holds(self, object)))
        return TRUE;
    MhConn *conn = self->workers->pdata[worker];
    if (!(rows ? mh_ddl_watch_check_table : mh_ddl_watch_check_definition)(self->watch, conn, object, error))
        return FALSE;
    return mh_conn_run(conn, error, "ROLLBACK TO SAVEPOINT no_locks");
}

gboolean
mh_snapshot_check_backup_lock(MhSnapshot *self, GError **error)
{
    if (self->blocks_ddl && !mh_conn_run(self->control, error, "DO 0"))
        return mh_fail_while(error, "the backup lock did not last to the end of the dump");
    return TRUE;
}
