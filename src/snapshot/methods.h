/* The lock methods, and the state of the snapshot that they open. */
#pragma once

#include "locker.h"
#include "myhaul/base/mutex.h"
#include "myhaul/server/accounts/visibility.h"
#include "myhaul/snapshot/ddl_watch.h"
#include "myhaul/snapshot/snapshot.h"

struct MhSnapshot {
    MhServer *server;
    MhSnapshotOptions options;
    const MhRun *run;
    MhConn *control;
    gboolean owns_control;
    GPtrArray *workers;
    gboolean blocks_ddl;
    MhDdlWatch *watch; /* NULL when DDL is blocked, and with --lock none */

    GPtrArray *tables; /* borrowed: the transactional ones with rows */
    GPtrArray *held;   /* borrowed: the others */
    pthread_mutex_t lock;
    GPtrArray *holders; /* those not lent out */
    guint holder_count;
    guint unread_held_tables;
};

/* The first method from `first` on that the account's grants allow, and that is sure to give one instant. */
MhLockMethod mh_method_next(MhLockMethod first, const MhDumpPrivileges *privileges, MhConn *conn);
/* Why the method would not give one instant on this server, or NULL. */
const char *mh_method_obstacle(MhLockMethod method, const MhServer *server);
/* The statement that would let the account take a snapshot with several connections. */
char *mh_method_grant(MhConn *conn);
/* Leaves nothing locked but held tables and DDL; after a failure, nothing at all. */
gboolean mh_method_open(MhLockMethod method, MhSnapshot *snapshot, MhLocker *locker, MhOrigin *origin, GError **error);
