/* The state of the replicator, and the functions that its files share. */
#pragma once

#include "myhaul/server/replication/errant.h"
#include "myhaul/server/replication/replica.h"
#include "statements.h"

/* A server, and one connection to it. */
typedef struct {
    MhServerOptions options;
    MhServer *server;
    MhConn *conn;
} MhPeer;

gboolean mh_peer_open(MhPeer *self, const MhServerOptions *options, GCancellable *cancellable, GError **error);
void mh_peer_clear(MhPeer *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhPeer, mh_peer_clear)

typedef struct {
    MhRestoreStep step;
    MhPrintFunc print;
    const MhReplicateOptions *options;
    const MhServerOptions *target;
    const MhServerOptions *dumped;
    const MhRun *run;
    MhCatalog *catalog;
    MhVerdict verdict;
    MhRoute route;
    MhReplicaDialect dialect;
    GPtrArray *filters;
    char *option_lines; /* what the target's option file lacks, or NULL */

    gboolean skips_binlog; /* FALSE only for a managed target that does not let the load do so */
    gboolean has_channel;  /* which is to be removed */
    gboolean has_other_channels;
    gboolean sets_filters; /* since the target does not start with them */
    gboolean sets_gtids;
    gboolean resets_history;
    gboolean awaits_trial; /* which had to wait until the channel was removed */
    gboolean source_needs_gtids;
    gboolean watches_binlog; /* nothing has reason to write to the target's during the load */
    char *mark;              /* where that stood before it */
} MhReplicator;

/* The checks, which add to the verdict. */
gboolean mh_check_replica(MhReplicator *self, MhConn *conn, GError **error);
gboolean mh_check_filters(MhReplicator *self, MhConn *conn, GError **error);
/* Whether rules that are `present` would keep changes from a table of the copy. */
void mh_check_other_filters(MhReplicator *self, GHashTable *present, const char *remedy);
/* With `tries_account`, it also connects from here as the replica would. */
gboolean mh_check_source(MhReplicator *self, const MhServer *replica, gboolean tries_account, GError **error);
/* Whether a recorded file and position mean anything on the server that the route leads to. */
void mh_check_source_identity(MhReplicator *self, guint64 server_id, const char *server_uuid);

/* Connects from here to the server that the route leads to. */
gboolean mh_peer_open_source(const MhReplicator *self, MhPeer *peer, GError **error);
/* Does so with the account and the TLS settings of the replica. */
gboolean mh_peer_open_as_replica(const MhReplicator *self, MhPeer *peer, GError **error);

/* Sets `*conflict` to the replica's GTIDs that do not go with the route's, or leaves it NULL. */
gboolean mh_gtids_find_conflict(const MhReplicator *self, MhConn *conn, char **conflict, GError **error);
/* Whether the server has been through the route's GTIDs. It would otherwise send a history of its own, unasked. */
gboolean mh_gtids_are_of_source(const MhReplicator *self, MhConn *source, gboolean *are_its, GError **error);
/* For mh_append_gtids(). */
char *mh_gtids_to_set(const MhReplicator *self, MhConn *conn, GError **error);

/* Returns the channel's state, once it has been running for a moment. A failure of its threads is MH_ERROR_FAILED. */
MhChannelState *mh_await_running(const MhReplicator *self, MhConn *conn, gboolean with_applier, GError **error);
gboolean mh_await_caught_up(const MhReplicator *self, MhConn *conn, GError **error);
