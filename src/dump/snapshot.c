#include "snapshot.h"

#include "myhaul/locks.h"
#include "myhaul/mutex.h"

/* A lock that merely waits already holds up writers, so each attempt is short. */
#define ATTEMPT_SECONDS 1
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 4000
/* Each holder keeps every held table open on the server. */
#define MOST_TABLE_HANDLES 1000

const char *const mh_lock_method_names[] = { "auto", "backup", "ftwrl", "none", NULL };

struct MhSnapshot {
    MhServer *server;
    const MhDumpOptions *options;
    const MhRun *run;
    MhLockMethod method;
    gint64 deadline;
    GPtrArray *connections; /* the workers', then the control connection */

    pthread_mutex_t lock;
    GPtrArray *holders; /* those not lent out */
    guint holder_count;
    guint unread_held_tables;
};

MhConn *
mh_snapshot_worker(const MhSnapshot *self, guint worker)
{
    return self->connections->pdata[worker];
}

MhConn *
mh_snapshot_control(const MhSnapshot *self)
{
    return mh_snapshot_worker(self, self->run->threads);
}

static gboolean
acquire(MhSnapshot *self, MhConn *conn, gboolean (*lock)(MhConn *, GError **), const char *name, GError **error)
{
    if (!mh_conn_set_lock_wait(conn, ATTEMPT_SECONDS, error))
        return FALSE;
    for (guint pause = FIRST_PAUSE_MS;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
        g_autoptr(GError) failure = NULL;
        if (lock(conn, &failure))
            return mh_conn_set_lock_wait(conn, MAX(self->options->lock_timeout, 1), error);
        if (!mh_error_is_contention(failure)) {
            g_propagate_prefixed_error(error, g_steal_pointer(&failure), "cannot take the %s: ", name);
            return FALSE;
        }
        gint64 left_ms = (self->deadline - g_get_monotonic_time()) / 1000;
        if (left_ms <= 0)
            return mh_fail(error, MH_ERROR_BUSY,
                           "the %s was not granted within %u seconds, since other sessions are in its way. Try later, "
                           "or raise --lock-timeout",
                           name, self->options->lock_timeout);
        mh_log(self->run->log, MH_LOG_DETAIL, "the %s was not granted; trying again", name);
        if (!mh_pause((guint)MIN(pause, left_ms), self->run->cancellable, error))
            return FALSE;
    }
}

static gboolean
block_ddl(MhSnapshot *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!mh_server_has_backup_lock(self->server))
        mh_fail(&failure, MH_ERROR_USAGE, "this server has no backup lock. Use --lock ftwrl");
    else
        acquire(self, mh_snapshot_control(self), mh_conn_lock_backup, "backup lock", &failure);

    if (failure == NULL) {
        self->method = MH_LOCK_BACKUP;
    } else if (self->method == MH_LOCK_AUTO &&
               (mh_error_is_refusal(failure) || g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))) {
        mh_log(self->run->log, MH_LOG_DETAIL, "%s", failure->message);
        self->method = MH_LOCK_FTWRL;
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    return TRUE;
}

MhSnapshot *
mh_snapshot_new(MhServer *server, const MhDumpOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhSnapshot) self = g_new0(MhSnapshot, 1);
    self->server = server;
    self->options = options;
    self->run = run;
    self->method = options->lock;
    pthread_mutex_init(&self->lock, NULL);
    self->connections = mh_conn_open_many(server, MH_SESSION_READ, run->threads + 1, error);
    self->deadline = g_get_monotonic_time() + options->lock_timeout * G_TIME_SPAN_SECOND;
    if (self->connections == NULL || (self->method <= MH_LOCK_BACKUP && !block_ddl(self, error)))
        return NULL;
    return g_steal_pointer(&self);
}

void
mh_snapshot_free(MhSnapshot *self)
{
    g_clear_pointer(&self->holders, g_ptr_array_unref);
    g_clear_pointer(&self->connections, g_ptr_array_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

gboolean
mh_snapshot_blocks_ddl(const MhSnapshot *self)
{
    return self->method == MH_LOCK_BACKUP;
}

gboolean
mh_snapshot_holds(const MhSnapshot *self, const MhObject *table)
{
    return self->method != MH_LOCK_NONE && table->has_rows && !mh_object_is_transactional(table);
}

/* Only the connection that holds a table sees it as it was, so to read in parallel several must hold it. */
static gboolean
connect_holders(MhSnapshot *self, const GPtrArray *objects, GPtrArray *held, GError **error)
{
    guint64 bytes = 0;
    for (guint i = 0; i < objects->len; i++) {
        MhObject *table = objects->pdata[i];
        if (mh_snapshot_holds(self, table)) {
            g_ptr_array_add(held, table);
            bytes += table->bytes;
        }
    }
    if (held->len == 0)
        return TRUE;
    guint64 useful = MIN(bytes / self->options->chunk_size + 1, MOST_TABLE_HANDLES / held->len);
    self->holder_count = (guint)CLAMP(useful, 1, self->run->threads);
    self->unread_held_tables = held->len;
    self->holders = mh_conn_open_many(self->server, MH_SESSION_READ, self->holder_count, error);

    gboolean to_the_end = mh_snapshot_blocks_ddl(self) && mh_server_backup_lock_blocks_myisam(self->server);
    mh_log(self->run->log, MH_LOG_INFO, "%u non-transactional tables, such as %s.%s: their writers wait until %s",
           held->len, ((MhObject *)held->pdata[0])->database, ((MhObject *)held->pdata[0])->name,
           to_the_end ? "the dump ends (with --lock ftwrl, only until these are read)" : "these have been read");
    return self->holders != NULL;
}

static gboolean
open_transactions(MhSnapshot *self, const GPtrArray *held, GError **error)
{
    for (guint i = 0; i < self->run->threads; i++)
        if (!mh_conn_open_snapshot(mh_snapshot_worker(self, i), error))
            return mh_fail_while(error, "cannot open the snapshot");
    for (guint i = 0; i < self->holder_count; i++)
        if (!mh_conn_lock_tables(self->holders->pdata[i], held, error)) {
            mh_fail_hint(error, "The account needs the LOCK TABLES privilege");
            return mh_fail_while(error, "cannot lock the non-transactional tables");
        }
    return TRUE;
}

static gboolean
read_position(MhSnapshot *self, MhOrigin *origin, GError **error)
{
    g_autoptr(GError) failure = NULL;
    MhConn *control = mh_snapshot_control(self);
    if (!mh_conn_read_position(control, origin, &failure) && !mh_error_is_denial(failure)) {
        g_propagate_prefixed_error(error, g_steal_pointer(&failure), "cannot read the binlog position: ");
        return FALSE;
    }
    origin->position_exact = origin->consistent && origin->binlog_file != NULL;
    if (failure != NULL)
        mh_log(self->run->log, MH_LOG_WARNING, "the dump will have no binlog position: %s", failure->message);
    if (origin->position_exact && mh_conn_has_prepared_transactions(control)) {
        origin->position_exact = FALSE;
        mh_log(self->run->log, MH_LOG_WARNING, "the binlog position is not exact: an XA transaction is prepared");
    }
    return TRUE;
}

gboolean
mh_snapshot_open(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    if (!connect_holders(self, objects, held, error))
        return FALSE;

    /* A transaction neither ends this lock nor is ended by its release. */
    MhConn *locker = mh_snapshot_worker(self, 0);
    origin->consistent = self->method != MH_LOCK_NONE;
    origin->lock_method = g_strdup(mh_lock_method_names[self->method]);
    if (origin->consistent && !acquire(self, locker, mh_conn_lock_global, "global read lock", error))
        return FALSE;
    gint64 locked_at = g_get_monotonic_time();
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    origin->time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    if (!open_transactions(self, held, error) || !read_position(self, origin, error) ||
        (origin->consistent && !mh_conn_unlock(locker, error)))
        return FALSE;

    if (origin->consistent)
        mh_log(self->run->log, MH_LOG_INFO, "snapshot taken with --lock %s; writes were held for %.1f ms",
               origin->lock_method, (double)(g_get_monotonic_time() - locked_at) / 1000);
    else
        mh_log(self->run->log, MH_LOG_WARNING, "with --lock none, the dump is consistent only if nobody writes");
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
mh_snapshot_confirm(MhSnapshot *self, GError **error)
{
    return !mh_snapshot_blocks_ddl(self) || mh_conn_run(mh_snapshot_control(self), error, "DO 0") ||
           mh_fail_while(error, "the backup lock did not last to the end of the dump");
}
