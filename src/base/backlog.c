#include "myhaul/base/backlog.h"

#include "myhaul/base/error.h"
#include "myhaul/base/mutex.h"

/* So that the number of waiting jobs is bounded too. */
#define LIGHTEST_JOB ((gsize)64 * 1024)
#define FAILURE_POLL_MS 50

struct MhBacklog {
    MhJobs *jobs;
    GCancellable *stopped;
    gsize most_bytes;
    pthread_mutex_t lock;
    pthread_cond_t lightened;
    gsize bytes;
};

typedef struct {
    MhBacklog *backlog;
    MhJobFunc func;
    gpointer data;
    GDestroyNotify destroy;
    gsize bytes;
} Entry;

MhBacklog *
mh_backlog_new(guint workers, gsize most_bytes, GError **error)
{
    g_autoptr(MhBacklog) self = g_new0(MhBacklog, 1);
    self->stopped = g_cancellable_new();
    self->most_bytes = most_bytes;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->lightened, NULL);
    self->jobs = mh_jobs_new(workers, self->stopped, error);
    return self->jobs != NULL ? g_steal_pointer(&self) : NULL;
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
    MH_LOCK_SCOPE(&entry->backlog->lock);
    entry->backlog->bytes -= entry->bytes;
    pthread_cond_broadcast(&entry->backlog->lightened);
}

static gboolean
make_room(MhBacklog *self, gsize bytes)
{
    MH_LOCK_SCOPE(&self->lock);
    while (!g_cancellable_is_cancelled(self->stopped)) {
        if (self->bytes == 0 || self->bytes + bytes <= self->most_bytes) {
            self->bytes += bytes;
            return TRUE;
        }
        mh_cond_wait_for(&self->lightened, &self->lock, FAILURE_POLL_MS);
    }
    return FALSE;
}

gboolean
mh_backlog_add(MhBacklog *self, MhJobFunc func, gpointer data, GDestroyNotify destroy, gsize bytes, GError **error)
{
    const Entry entry = { self, func, data, destroy, MAX(bytes, LIGHTEST_JOB) };
    if (!make_room(self, entry.bytes)) {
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
    g_clear_pointer(&self->jobs, mh_jobs_free);
    g_object_unref(self->stopped);
    pthread_cond_destroy(&self->lightened);
    pthread_mutex_destroy(&self->lock);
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
    if (workers > 1 && (backlog = mh_backlog_new(workers, LIGHTEST_JOB * workers * 4, error)) == NULL)
        return FALSE;
    for (guint i = 0; i < items->len; i++) {
        Call call = { func, items->pdata[i], data, cancellable };
        if (backlog != NULL ? !mh_backlog_add(backlog, run_call, g_memdup2(&call, sizeof call), g_free, 0, error)
                            : !run_call(&call, 0, error))
            return FALSE;
    }
    return backlog == NULL || mh_backlog_wait(backlog, error);
}
