/* What a server is doing for others. */
#pragma once

#include "myhaul/server/conn.h"

#define MH_STATEMENT_TEXT_LIMIT 4000

typedef struct {
    guint64 id;
    char *user;
    char *database; /* its current one, or NULL */
    char *text;
    guint64 seconds;
    gboolean is_ours;
    gboolean is_system; /* run by replication, or by the server itself */
    gboolean must_live; /* so is it, or killing it would not help */
} MhStatement;

/* The MhStatements that other sessions are running. Without PROCESS, only the account's own. */
GPtrArray *mh_activity_statements(MhConn *conn, GError **error);
/* What has been in the way for a while and runs no statement, as MhStatements: an applier's transaction and, if asked,
 * a LOCK TABLES … READ. Only what the account may see. */
GPtrArray *mh_activity_silent_holders(MhConn *conn, gboolean with_read_locks, GError **error);
/* One that has ended meanwhile is no error. */
gboolean mh_activity_kill(MhConn *conn, const MhStatement *statement, GError **error);
/* A global status variable, or "" if there is none. */
char *mh_activity_status_text(MhConn *conn, const char *name, GError **error);
/* The sum of the global status variables in a comma-separated list. An unknown one is MH_ERROR_USAGE. */
gboolean mh_activity_status(MhConn *conn, const char *names, guint64 *sum, GError **error);
/* The length of InnoDB's history list. FALSE if the server does not tell. */
gboolean mh_activity_history(MhConn *conn, guint64 *length);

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
