#include "myhaul/base/backlog.h"

#include <stdatomic.h>

#include "myhaul/base/budget.h"

#define LEAST_JOB_SIZE ((gsize)64 * 1024)

struct MhBacklog {
    MhJobs *jobs;
    MhBudget *budget;
};

typedef struct {
    MhBudget *budget;
    MhJobFunc func;
    gpointer data;
    GDestroyNotify destroy;
    gsize bytes;
} Entry;

MhBacklog *
mh_backlog_new(guint workers, gsize most_bytes, GError **error)
{
    /* The failure of a job stops the backlog alone. Its producer learns of it at the next call. */
    g_autoptr(GCancellable) stopped = g_cancellable_new();
    MhJobs *jobs = mh_jobs_new(workers, stopped, NULL, error);
    if (jobs == NULL)
        return NULL;
    MhBacklog *self = g_new(MhBacklog, 1);
    self->jobs = jobs;
    self->budget = mh_budget_new((MhBudgetLimits){ .bytes = most_bytes, .least_item_size = LEAST_JOB_SIZE }, stopped);
    return self;
}

static gboolean
run_entry(gpointer data, guint worker, GError **error)
{
    const Entry *entry = data;
    return entry->func(entry->data, worker, error);
}

static void
entry_free(gpointer data)
{
    g_autofree Entry *entry = data;
    entry->destroy(entry->data);
    mh_budget_release(entry->budget, NULL, entry->bytes);
}

gboolean
mh_backlog_add(MhBacklog *self, MhJobFunc func, gpointer data, GDestroyNotify destroy, gsize bytes, GError **error)
{
    const Entry entry = { .budget = self->budget, .func = func, .data = data, .destroy = destroy, .bytes = bytes };
    if (!mh_budget_acquire(self->budget, NULL, bytes, NULL)) {
        destroy(data);
        return mh_jobs_wait(self->jobs, error);
    }
    mh_jobs_run(self->jobs, "backlog", run_entry, g_memdup2(&entry, sizeof entry), entry_free, 0, NULL);
    return TRUE;
}

gboolean
mh_backlog_wait(MhBacklog *self, GError **error)
{
    return mh_jobs_wait(self->jobs, error);
}

void
mh_backlog_free(MhBacklog *self)
{
    mh_jobs_free(self->jobs);
    mh_budget_free(self->budget);
    g_free(self);
}

typedef struct {
    const GPtrArray *items;
    MhItemFunc func;
    gpointer data;
    GCancellable *cancellable;
    atomic_uint next; /* the first item that no worker has taken */
} Loop;

static gboolean
run_loop(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    Loop *loop = data;
    for (guint i = atomic_fetch_add(&loop->next, 1); i < loop->items->len; i = atomic_fetch_add(&loop->next, 1)) {
        if (g_cancellable_set_error_if_cancelled(loop->cancellable, error))
            return FALSE;
        if (!loop->func(loop->items->pdata[i], loop->data, error)) {
            atomic_store(&loop->next, loop->items->len);
            return FALSE;
        }
    }
    return TRUE;
}

gboolean
mh_run_in_parallel(const GPtrArray *items, guint workers, MhItemFunc func, gpointer data, GCancellable *cancellable,
                   GError **error)
{
    Loop loop = { .items = items, .func = func, .data = data, .cancellable = cancellable };
    workers = MIN(workers, items->len);
    if (workers < 2)
        return run_loop(&loop, 0, error);
    g_autoptr(GCancellable) stopped = g_cancellable_new();
    g_autoptr(MhJobs) jobs = mh_jobs_new(workers, stopped, NULL, error);
    if (jobs == NULL)
        return FALSE;
    for (guint i = 0; i < workers; i++)
        mh_jobs_run(jobs, "loop", run_loop, &loop, NULL, 0, NULL);
    return mh_jobs_wait(jobs, error);
}
