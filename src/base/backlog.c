#include "myhaul/base/backlog.h"

#include "myhaul/base/budget.h"
#include "myhaul/base/error.h"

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
    MhJobs *jobs = mh_jobs_new(workers, stopped, error);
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
    mh_jobs_run(self->jobs, run_entry, g_memdup2(&entry, sizeof entry), entry_free, 0, NULL);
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
    MhItemFunc func;
    gpointer item;
    gpointer data;
    GCancellable *cancellable;
} Call;

static gboolean
run_call(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const Call *call = data;
    return !g_cancellable_set_error_if_cancelled(call->cancellable, error) && call->func(call->item, call->data, error);
}

gboolean
mh_for_each(const GPtrArray *items, guint workers, MhItemFunc func, gpointer data, GCancellable *cancellable,
            GError **error)
{
    workers = MIN(workers, items->len);
    g_autoptr(MhBacklog) backlog = NULL;
    if (workers > 1 && (backlog = mh_backlog_new(workers, LEAST_JOB_SIZE * workers * 4, error)) == NULL)
        return FALSE;
    for (guint i = 0; i < items->len; i++) {
        Call call = { func, items->pdata[i], data, cancellable };
        if (backlog != NULL ? !mh_backlog_add(backlog, run_call, g_memdup2(&call, sizeof call), g_free, 0, error)
                            : !run_call(&call, 0, error))
            return FALSE;
    }
    return backlog == NULL || mh_backlog_wait(backlog, error);
}
