/* The state of one attempt at carrying out a plan. */
#pragma once

#include "load/plan/plan.h"
#include "myhaul/base/jobs.h"
#include "myhaul/base/large_rows.h"
#include "myhaul/base/mutex.h"
#include "myhaul/load/apply/indexes.h"
#include "myhaul/load/live_ddl.h"
#include "myhaul/throttle/throttle.h"

/* The accounts, and those of their grants that are still to be made. */
typedef struct MhAccountLoad MhAccountLoad;

typedef struct {
    const MhLoadPlan *plan;
    const MhRun *run;
    MhLoadResult *result;
    MhStorage *storage;
    MhStorage *stash;       /* the load's, which is then `storage` too, or NULL */
    GPtrArray *connections; /* one for each worker */
    MhConn *conn;           /* the first, which is the main thread's while no job runs */
    MhLiveDdl *ddl;         /* on that one */
    MhConn *monitor;        /* for `ddl`, if there is no second worker's connection */

    GPtrArray *tables; /* MhTableLoad, in the plan's order */
    MhJobs *jobs;
    MhJob *all_created;
    MhGate *index_gate;
    MhGate *read_back_gate;
    MhBudget *large_rows;
    atomic_ullong commits;         /* for the result's `steps` */
    atomic_uint locked_at_source;  /* tables of a copy that are still to come */
    atomic_uint open_imports;      /* tables that are being built while their rows arrive */
    atomic_ullong unstarted_bytes; /* of all tables, less those whose import has begun */
    gboolean keeps_staged;         /* even if no later run can resume this load */
    MhAccountLoad *accounts;       /* once they are created */
    GHashTable *present;           /* from mh_inspect_existing(), as the stored programs and views come to be created */
    /* Reported as they are met, but the load goes on, so that as much as can be is restored. */
    guint refused_objects;
    atomic_uint differing_tables;
    pthread_mutex_t lock;
} MhLoadAttempt;

/* Waits until the throttle allows `bytes` of rows, or with 0 other heavy work. Call it outside any transaction.
 * A copy never waits while the source's writers wait for it. */
static inline gboolean
mh_attempt_throttle(const MhLoadAttempt *self, guint64 bytes, GError **error)
{
    return atomic_load(&self->locked_at_source) > 0 ||
           mh_throttle_admit(self->plan->options->throttle, bytes, self->run->cancellable, error);
}

/* mh_run_ddl() for a format of mh_sql(). */
gboolean mh_attempt_run_ddl(const MhLoadAttempt *self, MhConn *conn, GError **error, const char *format, ...);
/* Runs a CREATE statement, with the object's database as the current one. */
gboolean mh_attempt_create(const MhLoadAttempt *self, MhConn *conn, const MhObject *object, const GString *statement,
                           GError **error);
/* Another load may have created it meanwhile, for other tables. */
gboolean mh_attempt_create_database(const MhLoadAttempt *self, const MhObject *database, GError **error);
/* These two are for the main thread. The second makes `ddl` take its locks in short attempts from now on. */
gboolean mh_attempt_drop(const MhLoadAttempt *self, const MhObject *object, GError **error);
gboolean mh_attempt_spare_clients(MhLoadAttempt *self, GError **error);
/* A new connection on which to undo something, since the one at work may be the very thing that failed. */
MhConn *mh_attempt_connect_for_cleanup(const MhLoadAttempt *self, GError **error);
