/* The connections of a dump, all seeing one instant. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/connection/conn.h"
#include "myhaul/snapshot/lock_options.h"

/* What a snapshot does so as not to give way for the same reason as the one before. */
typedef struct {
    gboolean skips_backup_lock;
    /* MyISAM tables take no inserts until they have been read. Only then do their readers not queue behind a writer
     * that waits. */
    gboolean blocks_inserts;
} MhPrecautions;

typedef struct {
    MhLockOptions lock;
    MhPrecautions *precautions; /* is shared by the snapshots of one dump, and valid once the last has been freed */
    guint64 bytes_per_holder;   /* of non-transactional tables, that make one more connection worth its locks */
    gboolean separates_control; /* even with MH_LOCK_SINGLE, where the one worker is otherwise the control too */
    gboolean pins_clock;        /* NOW() is the snapshot's time, so that a user's SQL means the same in every query */
} MhSnapshotOptions;

typedef struct MhSnapshot MhSnapshot;

/* Connects. Borrows `server` and `run`. Once the snapshot is open, a thread of its own may cancel the run with an
 * MH_SCHEMA_ERROR. */
MhSnapshot *mh_snapshot_new(MhServer *server, MhSnapshotOptions options, const MhRun *run, GError **error);
void mh_snapshot_free(MhSnapshot *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSnapshot, mh_snapshot_free)

/* While jobs run, use it from one thread only, and only if it is not also worker 0. */
MhConn *mh_snapshot_control(const MhSnapshot *self);

/* Takes the snapshot of `objects`, which it borrows, and describes it in `origin`. */
gboolean mh_snapshot_open(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error);

guint mh_snapshot_worker_count(const MhSnapshot *self);
/* Their MhConns. */
const GPtrArray *mh_snapshot_workers(const MhSnapshot *self);
MhConn *mh_snapshot_worker(const MhSnapshot *self, guint worker);
/* Whether the table is held by a lock, not by a transaction, and must be read through mh_snapshot_borrow(). */
gboolean mh_snapshot_holds(const MhSnapshot *self, const MhObject *table);
/* How many connections can be borrowed at once. */
guint mh_snapshot_holder_count(const MhSnapshot *self);
/* May wait until one is given back. NULL if all that held the table have been lost. */
MhConn *mh_snapshot_borrow(MhSnapshot *self, const MhObject *table);
void mh_snapshot_give_back(MhSnapshot *self, MhConn *holder);
/* In place of giving it back: frees it, and returns whether another connection still holds its tables. */
gboolean mh_snapshot_lose_holder(MhSnapshot *self, MhConn *holder);
/* Lets the writers of a held table go on, once all tables that share its holders have been read too. */
void mh_snapshot_table_done(MhSnapshot *self, const MhObject *table);

/* Before a worker reads rows of a table. mh_snapshot_check_ddl() ends that. */
void mh_snapshot_begin_read(MhSnapshot *self, guint worker, const MhObject *table);
/* After a worker has read an object's definition or, with `rows`, some of its rows: fails with MH_SCHEMA_ERROR if
 * DDL has touched the object, and lets DDL at it again. */
gboolean mh_snapshot_check_ddl(MhSnapshot *self, guint worker, const MhObject *object, gboolean rows, GError **error);
/* Once all definitions have been read, and while no worker is busy. */
gboolean mh_snapshot_end_definitions(MhSnapshot *self, GError **error);
/* Replaces the control connection if that is lost. Fails with MH_SCHEMA_ERROR if the backup lock was lost, and DDL may
 * have touched what has been read. */
gboolean mh_snapshot_check_backup_lock(MhSnapshot *self, GError **error);

/* How a snapshot would be locked, found without taking a lock. */
typedef struct {
    MhLockMethod method;
    GPtrArray *obstacles; /* sentences: why it would fail */
    GPtrArray *advice;    /* sentences: privileges that would make it better, and whom it would hold up */
} MhLockPreview;

/* Replaces MH_LOCK_AUTO by the first method that the account's grants allow, and adds to both lists. */
gboolean mh_lock_preview(MhLockPreview *self, MhConn *conn, const GPtrArray *objects, GError **error);
