/* The workers. Each table has a lane, in which its batches of rows run side by side, and all else in order. */
#pragma once

#include "changed_values.h"
#include "myhaul/base/run.h"
#include "reader.h"

/* What a worker needs to run a statement as the script's own session would. All of it is interned. */
typedef struct {
    const char *settings; /* a SET statement */
    const char *charset;
    const char *database; /* or NULL */
    gboolean checks_foreign_keys;
    MhSqlDialect dialect;
} MhScriptSession;

typedef struct MhWorkerPool MhWorkerPool;

/* Borrows its arguments. `side` is for questions, from the calling thread. */
MhWorkerPool *mh_worker_pool_new(MhConn *side, MhChanges *changes, guint64 defer_indexes_above, const MhRun *run,
                                 GError **error);
/* Sets `*fits` if the INSERT gives the same result in a lane as in its place in the script. */
gboolean mh_worker_pool_judge(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                              gboolean *fits, GError **error);
/* For one that fits. It waits while the workers are too far behind. */
gboolean mh_worker_pool_insert(MhWorkerPool *self, const MhScriptStatement *insert, const MhScriptSession *session,
                               GError **error);
/* Runs a statement that is about this one table, after its rows and indexes. */
gboolean mh_worker_pool_follow(MhWorkerPool *self, const MhObject *table, const MhScriptStatement *statement,
                               const MhScriptSession *session, GError **error);
/* The script has just created it, so its indexes may be dropped for a while. */
void mh_worker_pool_adopt(MhWorkerPool *self, const MhObject *table);

/* Whether this table has a lane. With NULL, whether any has had work since the last mh_worker_pool_drain(). */
gboolean mh_worker_pool_have(const MhWorkerPool *self, const MhObject *table);
/* Whether this one has. */
gboolean mh_worker_pool_are_at(const MhWorkerPool *self, const MhObject *table);
/* Whether its foreign keys are off it until then. */
gboolean mh_worker_pool_hold_keys(const MhWorkerPool *self, const MhObject *table);
/* Returns when the table has its rows and indexes. */
gboolean mh_worker_pool_await(MhWorkerPool *self, const MhObject *table, GError **error);
/* Returns when the server is as if all had run in order. */
gboolean mh_worker_pool_drain(MhWorkerPool *self, GError **error);
/* After that: any table may have been changed since. */
void mh_worker_pool_forget(MhWorkerPool *self);
void mh_worker_pool_free(MhWorkerPool *self);

/* Runs a statement of ours, in a session that has the script's character set. */
gboolean mh_run_in_charset(MhConn *conn, const char *charset, const char *utf8, GError **error);
