/* Makes a server that has been loaded a replica, from the snapshot's position. */
#pragma once

#include "myhaul/restore/restore.h"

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

typedef gboolean (*MhPrintFunc)(const char *text, GError **error);
/* `dumped` is the way to the dumped server from here, or NULL. `print` gets the lines that the target's option file
 * lacks. Borrows its arguments. */
MhRestoreStep *mh_replication_step_new(const MhReplicateOptions *options, const MhServerOptions *dumped,
                                       MhPrintFunc print);

/* Sets gtid_purged, or MariaDB's gtid_slave_pos, and no channel. */
gboolean mh_set_gtid_position(const MhServerOptions *target, const char *gtid_set, GCancellable *cancellable,
                              GError **error);
/* The statements for a new server like the dumped one, without the password. Fails with MH_ERROR_USAGE. */
char *mh_replication_script(const MhReplicateOptions *options, const MhCatalog *catalog, MhLog *log, GError **error);
