#include "myhaul/snapshot/hold.h"

#include "locker.h"
#include "myhaul/server/locks.h"

enum {
    CONTROL,
    GLOBAL,
    CONNECTIONS
};

struct MhHold {
    GPtrArray *connections;
    MhLocker *locker;
    MhOrigin origin;
};

MhHold *
mh_hold_new(MhServer *server, const MhLockOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhHold) self = g_new0(MhHold, 1);
    self->connections = mh_conn_open_many(server, MH_SESSION_READ, CONNECTIONS, NULL, error);
    if (self->connections == NULL)
        return NULL;
    self->locker = mh_locker_new(self->connections->pdata[CONTROL], options, run);
    self->origin.consistent = TRUE;
    /* The global lock keeps DDL out by itself, and it is held to the end. */
    if (!mh_locker_acquire_global(self->locker, self->connections->pdata[GLOBAL], FALSE, error))
        return NULL;
    if (!mh_locker_record_position(self->locker, MH_POSITION_LOCKED, &self->origin, error))
        return NULL;
    return g_steal_pointer(&self);
}

const MhOrigin *
mh_hold_origin(const MhHold *self)
{
    return &self->origin;
}

gboolean
mh_hold_check(MhHold *self, GError **error)
{
    if (!mh_conn_run(self->connections->pdata[GLOBAL], error, "DO 0"))
        return mh_fail_while(error, "the lock was lost");
    return TRUE;
}

gboolean
mh_hold_release(MhHold *self, GError **error)
{
    /* If this fails, the connection is gone and the lock with it. */
    if (self->connections->len == CONNECTIONS) {
        mh_conn_unlock(self->connections->pdata[GLOBAL], NULL);
        g_ptr_array_remove_index(self->connections, GLOBAL);
    }
    return mh_locker_resume(self->locker, error);
}

void
mh_hold_free(MhHold *self)
{
    if (self->connections != NULL)
        g_ptr_array_set_size(self->connections, CONTROL + 1);
    g_clear_pointer(&self->locker, mh_locker_free);
    g_clear_pointer(&self->connections, g_ptr_array_unref);
    mh_origin_clear(&self->origin);
    g_free(self);
}
