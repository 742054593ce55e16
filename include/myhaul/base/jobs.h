/* A graph of jobs that grows while a fixed pool of workers runs it. Any thread may add to it. */
#pragma once

#include <gio/gio.h>

#include "myhaul/base/trace.h"

typedef struct MhJobs MhJobs;
typedef struct MhJob MhJob;
/* Limits how many of the jobs that share it run at once. */
typedef struct MhGate MhGate;

/* `worker` is below the pool's size, and is never the same for two jobs running at once. */
typedef gboolean (*MhJobFunc)(gpointer data, guint worker, GError **error);

/* The first job to fail cancels `cancellable` with its error, and no job starts once that is cancelled.
 * `trace` may be NULL. */
MhJobs *mh_jobs_new(guint workers, GCancellable *cancellable, MhTrace *trace, GError **error);
/* The graph owns the gate. */
MhGate *mh_jobs_new_gate(MhJobs *self, guint limit);
/* One that lets a single job through while there is other work, and any number when there is none. */
MhGate *mh_jobs_new_soft_gate(MhJobs *self);
/* For a job whose worker is to get no further one. Returns FALSE, and does nothing, if that is the last worker. */
gboolean mh_jobs_retire_worker(MhJobs *self, guint worker);
/* Whether a job that was submitted now would start at once. That may have changed by the time it is. */
gboolean mh_jobs_have_idle_worker(MhJobs *self);

/* The graph owns the job, which waits for mh_jobs_submit(). Of the jobs that are ready, the highest priority runs
 * first, then the oldest. Without `func` it is a milestone that others can wait for. `gate` and `destroy` may be
 * NULL. `work` is a literal that names its kind in the trace, such as "load chunk". */
MhJob *mh_jobs_new_job(MhJobs *self, const char *work, MhJobFunc func, gpointer data, GDestroyNotify destroy,
                       double priority, MhGate *gate);
/* Makes `job` wait for `first`. Either `job` is not submitted yet, or the caller is a job that it waits for. */
void mh_jobs_order(MhJobs *self, MhJob *first, MhJob *job);
void mh_jobs_submit(MhJobs *self, MhJob *job);
/* Creates and submits a job that waits for nothing. */
void mh_jobs_run(MhJobs *self, const char *work, MhJobFunc func, gpointer data, GDestroyNotify destroy, double priority,
                 MhGate *gate);

/* Returns when every submitted job has run, or, with the first error, when those running at that time have ended.
 * More jobs may follow a success. */
gboolean mh_jobs_wait(MhJobs *self, GError **error);
/* Cancels what is unfinished, and joins the workers. */
void mh_jobs_free(MhJobs *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhJobs, mh_jobs_free)
