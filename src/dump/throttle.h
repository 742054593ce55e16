/* Keeps a dump within its limits of rate, load and time. */
#pragma once

#include "myhaul/dump/dump.h"
#include "myhaul/snapshot/snapshot.h"

typedef struct MhThrottle MhThrottle;

/* The clock of --max-duration starts here. Borrows its arguments. */
MhThrottle *mh_throttle_new(const MhDumpOptions *options, const MhRun *run, GError **error);
void mh_throttle_free(MhThrottle *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhThrottle, mh_throttle_free)

/* Fails if the server does not have the variables that --max-load names. */
gboolean mh_throttle_check_server(MhThrottle *self, MhConn *conn, GError **error);
/* Between these two it watches the server, through the snapshot's control connection. */
gboolean mh_throttle_start_watching(MhThrottle *self, MhSnapshot *snapshot, GError **error);
void mh_throttle_stop_watching(MhThrottle *self);

/* From any thread, after it has read `bytes`: returns when it may go on. */
gboolean mh_throttle_admit(MhThrottle *self, guint64 bytes, GError **error);
