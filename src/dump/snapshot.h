/* The connections of a dump, all seeing one instant. */
#pragma once

#include "myhaul/conn.h"
#include "myhaul/dump.h"

typedef struct MhSnapshot MhSnapshot;

/* Connects, and keeps DDL out from here on if the server allows. Borrows its arguments. */
MhSnapshot *mh_snapshot_new(MhServer *server, const MhDumpOptions *options, const MhRun *run, GError **error);
void mh_snapshot_free(MhSnapshot *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSnapshot, mh_snapshot_free)

/* Outside the snapshot, for the main thread. */
MhConn *mh_snapshot_control(const MhSnapshot *self);
gboolean mh_snapshot_blocks_ddl(const MhSnapshot *self);

/* Fixes the instant for the tables among `objects` that have rows, and describes it in `origin`. */
gboolean mh_snapshot_open(MhSnapshot *self, const GPtrArray *objects, MhOrigin *origin, GError **error);

MhConn *mh_snapshot_worker(const MhSnapshot *self, guint worker);
/* Whether the table is held by a lock, not by a transaction, and must be read through mh_snapshot_borrow(). */
gboolean mh_snapshot_holds(const MhSnapshot *self, const MhObject *table);
/* How many connections can be borrowed at once. */
guint mh_snapshot_holder_count(const MhSnapshot *self);
MhConn *mh_snapshot_borrow(MhSnapshot *self);
void mh_snapshot_give_back(MhSnapshot *self, MhConn *holder);
/* Lets the writers of held tables go on once the last of them has been read. */
void mh_snapshot_table_done(MhSnapshot *self, const MhObject *table);

/* Fails if the lock against DDL was lost on the way. */
gboolean mh_snapshot_confirm(MhSnapshot *self, GError **error);
