/* A server as a replica, and as a source of replication. */
#pragma once

#include "myhaul/server/conn.h"

/* Replication into this server. */
typedef struct {
    MhUpstream *position; /* borrowed from the list of upstreams */
    gboolean is_applying;
    const char *unpausable; /* why its applier would not be the same after a pause, or NULL */
    gboolean may_have_gaps; /* some transactions after its position may be applied already */
} MhChannel;

/* Adds an MhUpstream for each source to `upstreams`, and returns an MhChannel for each. */
GArray *mh_replica_channels(MhConn *conn, GPtrArray *upstreams, GError **error);
/* For an account that may not ask the above. */
gboolean mh_replica_seems_set_up(MhConn *conn);
/* Starts or stops a channel's applier, and leaves its receiver alone. It ends the connection's transaction. */
gboolean mh_replica_set_applying(MhConn *conn, const char *channel, gboolean applying, GError **error);

/* How a channel is doing. */
typedef struct {
    char *channel;
    char *host;
    guint port;
    gboolean is_receiving; /* or trying to */
    gboolean is_connected;
    gboolean is_applying;
    char *receiver_error; /* NULL for none */
    char *applier_error;
    char *applied_file; /* the source's; may be NULL */
    guint64 applied_offset;
    gint64 lag;          /* seconds; -1 if it is not known */
    guint64 source_id;   /* 0 before it has connected */
    char *source_uuid;   /* NULL in MariaDB */
    GHashTable *filters; /* as mh_replica_filters() gives them, though none is known to last */
} MhChannelState;

/* One for each channel that has a source. */
GPtrArray *mh_replica_states(MhConn *conn, GError **error);
void mh_channel_state_free(MhChannelState *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhChannelState, mh_channel_state_free)
/* The filters that a new channel would get, as "replicate_do_table=db.t", each mapped to non-NULL if it outlasts a
 * restart. MySQL 5.7 shows none. */
GHashTable *mh_replica_filters(MhConn *conn, GError **error);
/* Sets `*names` to those of the mysql.rds_* procedures, if replication is set up through them. */
gboolean mh_replica_managed_procedures(MhConn *conn, GHashTable **names, GError **error);

/* Fills in what `origin` has for replication. */
gboolean mh_source_describe(MhConn *conn, MhOrigin *origin, GError **error);
/* In seconds, or G_MAXINT64 if no binlog expires, or -1 if the account cannot read RDS's setting. `*is_managed` comes
 * in as what the caller expects, for an account that cannot tell. */
gint64 mh_source_binlog_retention(MhConn *conn, gboolean *is_managed);
