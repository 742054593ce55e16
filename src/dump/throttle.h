/* Keeps a dump within its limits of rate, load and time. */
#pragma once

#include "myhaul/snapshot/snapshot.h"

typedef struct MhGovernor MhGovernor;

/* The clock of --max-duration starts here. Borrows its arguments. */
MhGovernor *mh_governor_new(const MhDumpOptions *options, const MhRun *run, GError **error);
void mh_governor_free(MhGovernor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhGovernor, mh_governor_free)

/* Fails if the server does not have the variables that --max-load names. */
gboolean mh_governor_check_server(MhGovernor *self, MhConn *conn, GError **error);
/* Between these two it watches the server, through the snapshot's control connection. */
gboolean mh_governor_start_watching(MhGovernor *self, MhSnapshot *snapshot, GError **error);
void mh_governor_stop_watching(MhGovernor *self);

/* From any thread, after it has read `bytes`: returns when it may go on. */
gboolean mh_governor_admit(MhGovernor *self, guint64 bytes, GError **error);
/* If the governor has cancelled the run, puts its reason in place of `error`. */
void mh_governor_explain(MhGovernor *self, GError **error);
