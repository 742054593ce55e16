/* The snapshot protocol. A snapshot has a control connection, a worker connection for each thread, a monitor and, if
 * there are non-transactional tables, "holders": connections that keep those "held" tables locked. Its states:
 *
 *   1. Connected  Nothing is locked.
 *   2. Locking    A method (methods.c) stops writes, in short attempts (locker.c). With --lock auto, a method that the
 *                 server refuses gives way to the next. Without a backup lock, the schema is noted first (ddl_watch.c).
 *   3. Locked     Each worker starts its transaction, and the binlog position is recorded. Then writes go on.
 *   4. Open       Held tables stay locked until they have been read (holders.c), and others while a worker reads them
 *                 (read_locks.c). The monitor keeps any backup lock, and gives way to the application (monitor.c).
 *
 * The methods optimistic and single stop no writes to transactional tables. They start the transactions again and again
 * until the binlog proves their position (server/replication/position.c). The method none promises nothing.
 *
 * With any other method, all workers and holders see the same instant, and DDL is either kept out or noticed. A failed
 * attempt leaves nothing locked, and an applier that was paused is started again, even after a cancellation. */
#include "methods.h"
#include "myhaul/server/cluster.h"
#include "myhaul/server/locks.h"
#include "myhaul/server/replication/position.h"
#include "myhaul/server/replication/replica.h"

/* An account that may open no further connection does without one of its workers. */
static gboolean
connect_monitor(MhSnapshot *self, GError **error)
{
    if (self->options.lock.method == MH_LOCK_SINGLE || self->options.lock.method == MH_LOCK_NONE)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) own = mh_conn_open_many(self->server, MH_SESSION_READ, 1, self->control, &failure);
    if (own == NULL && (!mh_error_is_connection_limit(failure) || self->workers->len == 1))
        return mh_propagate(&failure, error);
    GPtrArray *spare = own != NULL ? own : self->workers;
    self->monitor_conn = g_ptr_array_steal_index(spare, spare->len - 1);
    return TRUE;
}

MhSnapshot *
mh_snapshot_new(MhServer *server, MhSnapshotOptions options, const MhRun *run, GError **error)
{
    g_autoptr(MhSnapshot) self = g_new0(MhSnapshot, 1);
    self->server = server;
    self->options = options;
    self->run = run;
    self->tables = g_ptr_array_new();
    self->held = g_ptr_array_new();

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
    g_clear_pointer(&self->monitor, mh_monitor_free);
    g_clear_pointer(&self->monitor_conn, mh_conn_free);
    g_clear_pointer(&self->read_locks, mh_read_locks_free);
    g_clear_pointer(&self->holders, mh_holders_free);
    g_clear_pointer(&self->workers, g_ptr_array_unref);
    if (self->owns_control)
        mh_conn_free(self->control);
    g_clear_pointer(&self->watch, mh_ddl_watch_free);
    g_ptr_array_unref(self->tables);
    g_ptr_array_unref(self->held);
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

const GPtrArray *
mh_snapshot_workers(const MhSnapshot *self)
{
    return self->workers;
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

static gboolean
connect_holders(MhSnapshot *self, const GPtrArray *objects, GError **error)
{
    MH_FOREACH (MhObject, table, objects)
        if (table->has_rows)
            g_ptr_array_add(mh_snapshot_holds(self, table) ? self->held : self->tables, table);
    self->holders =
        mh_holders_new(self->held, self->options.bytes_per_holder, self->workers->len, self->control, error);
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
        self->blocks_ddl = mh_conn_lock_backup(self->monitor_conn, NULL);
    if (self->blocks_ddl)
        return TRUE;
    if (!set_lock_waits(self, error))
        return FALSE;
    self->watch = mh_ddl_watch_new(self->control, self->workers, objects, error);
    return self->watch != NULL;
}

static gboolean
may_fall_back(MhLockMethod method, const GError *failure)
{
    if (method == MH_LOCK_OPTIMISTIC && failure->domain == MH_ERROR && failure->code != MH_ERROR_FAILED)
        return TRUE;
    if (failure->domain == MH_OTHER_JOB_ERROR)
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

/* Leaves out the backup lock where the dump is better off without. */
static gboolean
inspect_privileges(const MhSnapshot *self, const GPtrArray *objects, MhDumpPrivileges *privileges, GError **error)
{
    if (!mh_inspect_dump_privileges(self->control, objects, privileges, error))
        return FALSE;
    privileges->backup_lock &= !self->options.lock.skips_backup_lock && !self->options.precautions->skips_backup_lock &&
                               !mh_server_may_share_storage(self->server);
    /* DDL from another member would stop this one's applier until the dump ends, and flow control then slows them all.
     */
    privileges->backup_lock &= !mh_server_has_peer_writers(self->server);
    if (self->options.lock.method == MH_LOCK_AUTO &&
        mh_method_next(MH_LOCK_AUTO, privileges, self->control) == MH_LOCK_BACKUP &&
        mh_conn_backup_lock_is_taken(self->monitor_conn)) {
        mh_log(self->run->log, MH_LOG_INFO, "another backup holds the backup lock, so this one does without");
        privileges->backup_lock = FALSE;
    }
    if (!privileges->process && self->options.lock.method != MH_LOCK_NONE)
        mh_log(self->run->log, MH_LOG_INFO, "without PROCESS, the long queries of other accounts cannot be seen");
    return TRUE;
}

static gboolean
open_by_best_method(MhSnapshot *self, const GPtrArray *objects, MhDumpPrivileges privileges, MhOrigin *origin,
                    GError **error)
{
    g_autoptr(MhLocker) locker = mh_locker_new(self->control, &self->options.lock, self->run);
    gboolean is_auto = self->options.lock.method == MH_LOCK_AUTO;
    if (is_auto && privileges.table_locks)
        mh_locker_avoid_other_jobs(locker);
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
            /* The other methods have checked under their lock. */
            gboolean is_unchecked = self->watch != NULL && (method == MH_LOCK_OPTIMISTIC || method >= MH_LOCK_SINGLE);
            if (is_unchecked && !mh_ddl_watch_check_start(self->watch, self->control, FALSE, error))
                return FALSE;
            gboolean has_resumed = mh_locker_resume(locker, error);
            origin->lock_seconds = mh_locker_seconds(locker);
            return has_resumed;
        }
        if (!(is_auto || is_trial) || !may_fall_back(method, failure) || (self->blocks_ddl && method == MH_LOCK_BACKUP))
            return mh_propagate(&failure, error);
        mh_log(self->run->log, MH_LOG_DETAIL, "passing over the method %s: %s", mh_lock_method_names[method],
               failure->message);
        privileges.global_lock &= failure->domain != MH_OTHER_JOB_ERROR;
        if (!mh_locker_resume(locker, error))
            return FALSE;
    }
}

static void
announce(const MhSnapshot *self, const MhOrigin *origin)
{
    gboolean to_the_end =
        self->options.lock.method == MH_LOCK_BACKUP && mh_server_backup_lock_blocks_myisam(self->server);
    if (strcmp(origin->lock_method, mh_lock_method_names[MH_LOCK_NONE]) != 0)
        mh_log(self->run->log, MH_LOG_INFO, "snapshot taken with --lock %s; DDL %s", origin->lock_method,
               !self->blocks_ddl ? "on a table not yet read would make the dump start over"
               : to_the_end      ? "waits until the dump ends, as do writes to any MyISAM table"
                                 : "waits until the dump ends");
    if (!self->blocks_ddl && self->read_locks != NULL && !self->can_release)
        mh_log(self->run->log, MH_LOG_INFO,
               "tables that have been read stay locked against DDL until the dump ends; GRANT BINLOG ADMIN would free "
               "them");
    if (self->held->len == 0)
        return;
    mh_log(self->run->log, MH_LOG_INFO, "non-transactional tables (%u, such as %s) block their writers until %s",
           self->held->len, ((const MhObject *)self->held->pdata[0])->label,
           to_the_end ? "the dump ends; --lock auto would free them once they are read" : "they have been read");
}

static gboolean
start_monitor(MhSnapshot *self, gboolean has_process, GError **error)
{
    if (self->blocks_ddl && has_process) {
        self->watch = mh_ddl_watch_new_under_lock(self->control, self->tables, error);
        if (self->watch == NULL)
            return FALSE;
    }
    const MhMonitorOptions options = { .workers = self->workers,
                                       .read_locks = self->read_locks,
                                       .watch = self->watch,
                                       .tables = self->tables,
                                       .has_backup_lock = self->blocks_ddl,
                                       .gives_way = self->options.lock.method != MH_LOCK_BACKUP,
                                       .sees_waiters = has_process,
                                       .precautions = self->options.precautions,
                                       .run = self->run };
    self->monitor = mh_monitor_new(g_steal_pointer(&self->monitor_conn), options, error);
    return self->monitor != NULL;
}

static void
allow_release(MhSnapshot *self)
{
    self->can_release = self->options.lock.method != MH_LOCK_NONE || self->options.lock.tries_optimistic;
    for (guint i = 0; self->can_release && i < self->workers->len; i++)
        self->can_release = mh_conn_allow_release(self->workers->pdata[i]);
}

gboolean
mh_snapshot_open(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error)
{
    if (!connect_holders(self, objects, error))
        return FALSE;
    if (!connect_monitor(self, error))
        return FALSE;
    MhDumpPrivileges privileges;
    if (!inspect_privileges(self, objects, &privileges, error))
        return FALSE;
    allow_release(self);
    if (!open_by_best_method(self, objects, privileges, origin, error))
        return FALSE;
    if (!set_lock_waits(self, error))
        return FALSE;
    if (self->watch != NULL || self->blocks_ddl) {
        self->read_locks = mh_read_locks_new(self->workers, self->holders, self->held, self->can_release, error);
        if (self->read_locks == NULL)
            return FALSE;
    }
    g_autoptr(GPtrArray) readers = mh_holders_list(self->holders);
    self->holder_count = readers->len;
    g_ptr_array_extend(readers, self->workers, NULL, NULL);
    for (guint i = 0; self->options.pins_clock && i < readers->len; i++)
        mh_conn_pin_clock(readers->pdata[i], origin->time);
    if (self->monitor_conn != NULL && !start_monitor(self, privileges.process, error))
        return FALSE;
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
mh_snapshot_borrow(MhSnapshot *self, const MhObject *table)
{
    return mh_holders_borrow(self->holders, table);
}

void
mh_snapshot_give_back(MhSnapshot *self, MhConn *holder)
{
    mh_holders_give_back(self->holders, holder);
}

gboolean
mh_snapshot_lose_holder(MhSnapshot *self, MhConn *holder)
{
    return mh_holders_lose(self->holders, holder);
}

void
mh_snapshot_table_done(MhSnapshot *self, const MhObject *table)
{
    mh_holders_table_done(self->holders, table);
}

void
mh_snapshot_begin_read(MhSnapshot *self, guint worker, const MhObject *table)
{
    if (self->read_locks != NULL)
        mh_read_locks_begin(self->read_locks, worker, table);
}

static gboolean
check_object(const MhSnapshot *self, MhConn *conn, const MhObject *object, gboolean rows, GError **error)
{
    if (self->monitor != NULL)
        return mh_monitor_check_ddl(self->monitor, conn, object, rows, error);
    return (rows ? mh_ddl_watch_check_table : mh_ddl_watch_check_definition)(self->watch, conn, object, error);
}

gboolean
mh_snapshot_check_ddl(MhSnapshot *self, guint worker, const MhObject *object, gboolean rows, GError **error)
{
    if (self->read_locks == NULL || (!rows && self->blocks_ddl))
        return TRUE;
    if (rows && mh_snapshot_holds(self, object))
        return !mh_read_locks_has_begun(self->read_locks, worker) ||
               mh_read_locks_release(self->read_locks, worker, error);
    if (!check_object(self, self->workers->pdata[worker], object, rows, error))
        return FALSE;
    return mh_read_locks_release(self->read_locks, worker, error);
}

gboolean
mh_snapshot_end_definitions(MhSnapshot *self, GError **error)
{
    if (!self->blocks_ddl)
        return TRUE;
    for (guint i = 0; i < self->workers->len; i++)
        if (!mh_read_locks_release(self->read_locks, i, error))
            return FALSE;
    mh_monitor_end_definitions(self->monitor);
    return TRUE;
}

static gboolean
keep_control(MhSnapshot *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!self->owns_control || mh_conn_run(self->control, &failure, "DO 0") || !mh_error_is_disconnection(failure))
        return mh_propagate(&failure, error);
    MhConn *control = mh_connect_beside(self->workers, error);
    if (control == NULL)
        return FALSE;
    mh_conn_free(self->control);
    self->control = control;
    return TRUE;
}

gboolean
mh_snapshot_check_backup_lock(MhSnapshot *self, GError **error)
{
    if (self->monitor != NULL && !mh_monitor_confirm(self->monitor, error))
        return FALSE;
    return keep_control(self, error);
}
