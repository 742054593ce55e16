/* Makes a server that has been loaded a replica, from the snapshot's position. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/model/catalog.h"
#include "myhaul/server/server.h"

typedef enum {
    MH_FOLLOW_DUMPED,
    MH_FOLLOW_UPSTREAM, /* the source of the replica that was dumped */
} MhFollow;

typedef enum {
    MH_POSITIONING_AUTO,
    MH_POSITIONING_GTID,
    MH_POSITIONING_FILE,
} MhPositioning;

/* In those orders, each ended by NULL. */
extern const char *const mh_follow_names[];
extern const char *const mh_positioning_names[];

/* Any pointer may be NULL. */
typedef struct {
    /* How the replica connects. Without a host, port or user, the dump's are taken. Its files are the replica's. */
    MhServerOptions source;
    char *channel;
    MhFollow follow;
    MhPositioning by;
    char *position; /* "file:offset", in place of the dump's */
    char *gtid_set;
    gboolean reset;
    gboolean resets_channel; /* that part of `reset` alone */
    gboolean stays_stopped;
    gboolean accept_runtime_filters;
    gboolean wait;
} MhReplicateOptions;

typedef struct {
    const GPtrArray *obstacles; /* sentences: why replication would not work */
    char *option_lines;         /* what the target's option file lacks, or NULL */
    gboolean skips_binlog;      /* FALSE only for a managed target that does not let the load do so */
} MhReplicationCheck;

/* Call its steps in order. It connects anew for each, since a load lies between them. */
typedef struct MhReplicator MhReplicator;

/* `dumped` is the way to the dumped server from here, or NULL. Borrows its arguments. */
MhReplicator *mh_replicator_new(const MhReplicateOptions *options, const MhServerOptions *target,
                                const MhServerOptions *dumped, const MhRun *run);
/* `catalog` is adapted to the target. The replicator owns the result. Unless
 * `is_dry`, it has the target connect to the source, and takes that back. */
const MhReplicationCheck *mh_replicator_check(MhReplicator *self, const MhCatalog *catalog, gboolean is_dry,
                                              GError **error);
/* "db1:3306 as repl, by GTID from …". The caller owns the result. */
char *mh_replicator_describe(const MhReplicator *self);
/* Removes the channel and the GTID history that were in the way, if `reset` allowed that. */
gboolean mh_replicator_clear(MhReplicator *self, GError **error);
/* Returns once replication is running or, with `wait`, has caught up. */
gboolean mh_replicator_start(MhReplicator *self, GError **error);
void mh_replicator_free(MhReplicator *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhReplicator, mh_replicator_free)

/* Sets gtid_purged, or MariaDB's gtid_slave_pos, and no channel. */
gboolean mh_set_gtid_position(const MhServerOptions *target, const char *gtid_set, GCancellable *cancellable,
                              GError **error);
/* The statements for a new server like the dumped one, without the password. Fails with MH_ERROR_USAGE. */
char *mh_replication_script(const MhReplicateOptions *options, const MhCatalog *catalog, MhLog *log, GError **error);
