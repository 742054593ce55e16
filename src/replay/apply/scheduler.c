#include "scheduler.h"

#include "myhaul/base/budget.h"
#include "myhaul/base/jobs.h"
#include "myhaul/base/mutex.h"
#include "session.h"

#define WAITING_BYTES_PER_THREAD ((gsize)4 * 1024 * 1024)
#define LEAST_BATCH_BYTES ((gsize)16 * 1024)

struct MhReplayScheduler {
    MhReplayAttempt *attempt;
    MhScope *scope; /* no connection follows it */
    MhJobs *jobs;
    MhBudget *budget;
    MhJob *last[MH_TRACKS + 1];
    GPtrArray *row_sessions;       /* one for each worker */
    GPtrArray *statement_sessions; /* by a batch's `session` */

    pthread_mutex_t lock;
    GError *failure;
    MhStretch suspect;
};

typedef struct {
    MhReplayScheduler *scheduler;
    MhBatch *batch;
    MhReplaySession *session; /* NULL for the worker's own */
    gsize size;
} Job;

MhReplayScheduler *
mh_replay_scheduler_new(MhReplayAttempt *attempt, GError **error)
{
    guint threads = attempt->run->threads;
    g_autoptr(MhScope) scope = mh_scope_new(attempt->run->cancellable);
    MhJobs *jobs = mh_jobs_new(threads, scope->cancellable, attempt->run->trace, error);
    if (jobs == NULL)
        return NULL;
    const MhBudgetLimits limits = { .bytes = threads * WAITING_BYTES_PER_THREAD,
                                    .items = 2,
                                    .least_item_size = LEAST_BATCH_BYTES };
    MhReplayScheduler *self = g_new0(MhReplayScheduler, 1);
    self->attempt = attempt;
    self->jobs = jobs;
    self->budget = mh_budget_new(limits, scope->cancellable);
    self->scope = g_steal_pointer(&scope);
    self->row_sessions = g_ptr_array_new_with_free_func((GDestroyNotify)mh_replay_session_free);
    self->statement_sessions = g_ptr_array_new_with_free_func((GDestroyNotify)mh_replay_session_free);
    for (guint i = 0; i < threads; i++)
        g_ptr_array_add(self->row_sessions, mh_replay_session_new(attempt));
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_replay_scheduler_free(MhReplayScheduler *self)
{
    mh_jobs_free(self->jobs);
    mh_budget_free(self->budget);
    mh_scope_free(self->scope);
    g_ptr_array_unref(self->row_sessions);
    g_ptr_array_unref(self->statement_sessions);
    g_clear_error(&self->failure);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

static void
job_free(gpointer data)
{
    Job *self = data;
    mh_budget_release(self->scheduler->budget, NULL, self->size);
    mh_batch_free(self->batch);
    g_free(self);
}

static void
keep_failure(MhReplayScheduler *self, const MhBatch *batch, gboolean is_vague, const GError *failure)
{
    MH_LOCK_SCOPE(&self->lock);
    if (self->failure != NULL)
        return;
    self->failure = g_error_copy(failure);
    if (is_vague)
        self->suspect = (MhStretch){ batch->track, batch->first, batch->last };
}

static gboolean
run_job(gpointer data, guint worker, GError **error)
{
    const Job *job = data;
    const MhBatch *batch = job->batch;
    MhReplayScheduler *self = job->scheduler;
    MhReplaySession *session = job->session != NULL ? job->session : self->row_sessions->pdata[worker];
    gboolean is_vague = FALSE;
    g_autoptr(GError) failure = NULL;
    if (!mh_replay_session_run(session, batch, &is_vague, &failure)) {
        keep_failure(self, batch, is_vague, failure);
        return mh_propagate(&failure, error);
    }
    guint64 work = batch->rows + batch->statements;
    atomic_fetch_add(&self->attempt->shown, work);
    atomic_fetch_add(&self->attempt->commits, 1);
    mh_progress_advance(self->attempt->run->progress, (gint64)work, (gint64)batch->rows, (gint64)batch->bytes->len);
    return TRUE;
}

static MhReplaySession *
choose_session(MhReplayScheduler *self, const MhBatch *batch)
{
    if (batch->track != MH_ALL_TRACKS)
        return NULL;
    while (self->statement_sessions->len <= batch->session)
        g_ptr_array_add(self->statement_sessions, mh_replay_session_new(self->attempt));
    return self->statement_sessions->pdata[batch->session];
}

gboolean
mh_replay_scheduler_submit(MhReplayScheduler *self, MhBatch *batch, GError **error)
{
    gsize size = batch->bytes->len + batch->works->len * sizeof(MhWork);
    if (!mh_budget_acquire(self->budget, NULL, size, error)) {
        mh_batch_free(batch);
        return FALSE;
    }
    guint own = batch->track;
    const Job data = { .scheduler = self, .batch = batch, .session = choose_session(self, batch), .size = size };
    MhJob *job = mh_jobs_new_job(self->jobs, "replay batch", run_job, g_memdup2(&data, sizeof data), job_free, 0, NULL);
    for (guint track = 0; track <= MH_ALL_TRACKS; track++) {
        if (self->last[track] == NULL || (track != own && track != MH_ALL_TRACKS && own != MH_ALL_TRACKS))
            continue;
        mh_jobs_order(self->jobs, self->last[track], job);
        if (own == MH_ALL_TRACKS)
            self->last[track] = NULL;
    }
    self->last[own] = job;
    mh_jobs_submit(self->jobs, job);
    return TRUE;
}

gboolean
mh_replay_scheduler_drain(MhReplayScheduler *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_jobs_wait(self->jobs, &failure))
        return TRUE;
    MH_LOCK_SCOPE(&self->lock);
    g_propagate_error(error, g_error_copy(self->failure != NULL ? self->failure : failure));
    return FALSE;
}

MhStretch
mh_replay_scheduler_suspect(const MhReplayScheduler *self)
{
    return self->suspect;
}
