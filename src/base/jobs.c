/* The states of a job, each of which it enters under the graph's lock:
 *
 *   new ─▶ submitted ─▶ ready ─▶ running ─▶ done
 *                        ▲ ▼         └────▶ failed
 *                   waiting at a gate
 *
 * - A job is ready when it is submitted and all the jobs that it waits for are done. Only then is it in a queue, and
 *   then in just one: `ready`, or its gate's `waiting`.
 * - A failed job is never done, so its followers never run. After a failure or a cancellation, no job starts.
 * - A job's function runs without the lock, and so does its `destroy`: once, after the job has run or when the graph is
 *   freed. The job itself lasts as long as the graph, so that later jobs can still be ordered after it. One that
 *   mh_jobs_run() has made, which nobody can name, goes as soon as it is done.
 * - A job that fails has cancelled the run by the time of its `destroy`. */
#include "myhaul/base/jobs.h"

#include "myhaul/base/cancel.h"
#include "myhaul/base/mutex.h"

struct MhJob {
    MhJobFunc func;
    gpointer data;
    GDestroyNotify destroy;
    double priority;
    guint64 serial;
    MhGate *gate;
    guint blockers; /* unfinished jobs that it waits for, and one more until it is submitted */
    GSList *followers;
    gboolean done;
    gboolean is_nameless;
    MhTracedJob *traced; /* NULL without a trace */
};

struct MhGate {
    guint number;
    guint limit;
    int free_slots;
    gboolean is_soft;
    GSequence *waiting; /* ready jobs that found no free slot */
};

typedef struct {
    MhJobs *jobs;
    guint index;
    pthread_t thread;
    gboolean is_retired;
    const MhJob *job; /* that it runs */
} Worker;

struct MhJobs {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GCancellable *cancellable;
    MhTrace *trace;
    guint number; /* in the trace */
    GHashTable *all;
    guint64 made;
    GPtrArray *gates;
    GSequence *ready;
    GQueue soft_gates; /* once for each job that came to wait at one */
    guint unfinished;  /* submitted, and not done */
    guint running;
    gboolean closing;
    GError *error;
    Worker *workers;
    guint worker_count;
    guint retired_count;
};

static int
compare_urgency(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    const MhJob *left = a;
    const MhJob *right = b;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return left->serial < right->serial ? -1 : 1;
}

static MhJob *
pop_first(GSequence *queue)
{
    if (g_sequence_is_empty(queue))
        return NULL;
    GSequenceIter *first = g_sequence_get_begin_iter(queue);
    MhJob *job = g_sequence_get(first);
    g_sequence_remove(first);
    return job;
}

static void
remove_blocker(MhJobs *self, MhJob *job)
{
    if (--job->blockers == 0) {
        g_sequence_insert_sorted(self->ready, job, compare_urgency, NULL);
        pthread_cond_broadcast(&self->changed);
    }
}

static MhJob *
take_job(MhJobs *self)
{
    MhJob *job = pop_first(self->ready);
    for (; job != NULL && job->gate != NULL && job->gate->free_slots <= 0; job = pop_first(self->ready)) {
        g_sequence_insert_sorted(job->gate->waiting, job, compare_urgency, NULL);
        if (job->gate->is_soft)
            g_queue_push_tail(&self->soft_gates, job->gate);
    }
    while (job == NULL && !g_queue_is_empty(&self->soft_gates))
        job = pop_first(((MhGate *)g_queue_pop_head(&self->soft_gates))->waiting);
    if (job != NULL && job->gate != NULL)
        job->gate->free_slots--;
    return job;
}

static void
complete_job(MhJobs *self, MhJob *job)
{
    job->done = TRUE;
    self->unfinished--;
    if (job->gate != NULL) {
        job->gate->free_slots++;
        MhJob *next = pop_first(job->gate->waiting);
        if (next != NULL)
            g_sequence_insert_sorted(self->ready, next, compare_urgency, NULL);
    }
    for (const GSList *link = job->followers; link != NULL; link = link->next)
        remove_blocker(self, link->data);
    if (job->is_nameless)
        g_hash_table_remove(self->all, job);
}

static void
release_data(MhJob *job)
{
    if (job->destroy != NULL)
        job->destroy(job->data);
    job->destroy = NULL;
}

static gboolean
is_stopped(const MhJobs *self)
{
    return self->error != NULL || g_cancellable_is_cancelled(self->cancellable);
}

static void
stop_for(MhJobs *self, const GError *cause)
{
    MH_LOCK_SCOPE(&self->lock);
    if (self->error != NULL)
        return;
    self->error = cause != NULL
                      ? g_error_copy(cause)
                      : g_error_new(MH_ERROR, MH_ERROR_FAILED, "internal error: a job failed without a cause");
    mh_cancel_with_error(self->cancellable, self->error);
}

static gboolean
run_job(const Worker *worker, const MhJob *job, GError **error)
{
    gint64 started = g_get_monotonic_time();
    gboolean succeeded = job->func == NULL || job->func(job->data, worker->index, error);
    if (job->traced != NULL) {
        job->traced->started = started;
        job->traced->ended = g_get_monotonic_time();
        mh_trace_add_job(worker->jobs->trace, job->traced);
    }
    return succeeded;
}

static gpointer
run_worker(gpointer data)
{
    Worker *worker = data;
    MhJobs *self = worker->jobs;

    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        MhJob *job = is_stopped(self) || worker->is_retired ? NULL : take_job(self);
        if (job == NULL) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        self->running++;
        worker->job = job;
        pthread_mutex_unlock(&self->lock);

        g_autoptr(GError) error = NULL;
        gboolean succeeded = run_job(worker, job, &error);
        if (!succeeded)
            stop_for(self, error);
        release_data(job);

        pthread_mutex_lock(&self->lock);
        worker->job = NULL;
        if (succeeded)
            complete_job(self, job);
        self->running--;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void
job_free(gpointer data)
{
    MhJob *job = data;
    release_data(job);
    g_slist_free(job->followers);
    if (job->traced != NULL)
        g_array_unref(job->traced->after);
    g_free(job->traced);
    g_free(job);
}

static void
gate_free(gpointer data)
{
    MhGate *gate = data;
    g_sequence_free(gate->waiting);
    g_free(gate);
}

MhJobs *
mh_jobs_new(guint workers, GCancellable *cancellable, MhTrace *trace, GError **error)
{
    MhJobs *self = g_new0(MhJobs, 1);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->cancellable = g_object_ref(cancellable);
    self->trace = trace;
    self->number = mh_trace_add_graph(trace, workers);
    self->all = g_hash_table_new_full(NULL, NULL, job_free, NULL);
    self->gates = g_ptr_array_new_with_free_func(gate_free);
    self->ready = g_sequence_new(NULL);
    self->workers = g_new0(Worker, workers);

    for (; self->worker_count < workers; self->worker_count++) {
        Worker *worker = &self->workers[self->worker_count];
        *worker = (Worker){ .jobs = self, .index = self->worker_count };
        int status = pthread_create(&worker->thread, NULL, run_worker, worker);
        if (status != 0) {
            mh_fail_errno(error, status, "cannot start thread %u of %u", worker->index + 1, workers);
            mh_jobs_free(self);
            return NULL;
        }
    }
    return self;
}

MhGate *
mh_jobs_new_gate(MhJobs *self, guint limit)
{
    MhGate *gate = g_new0(MhGate, 1);
    MH_LOCK_SCOPE(&self->lock);
    *gate = (MhGate){
        .number = self->gates->len + 1, .limit = limit, .free_slots = (int)limit, .waiting = g_sequence_new(NULL)
    };
    g_ptr_array_add(self->gates, gate);
    return gate;
}

MhGate *
mh_jobs_new_soft_gate(MhJobs *self)
{
    MhGate *gate = mh_jobs_new_gate(self, 1);
    gate->is_soft = TRUE;
    return gate;
}

gboolean
mh_jobs_retire_worker(MhJobs *self, guint worker)
{
    MH_LOCK_SCOPE(&self->lock);
    if (self->retired_count + 1 == self->worker_count)
        return FALSE;
    self->workers[worker].is_retired = TRUE;
    self->retired_count++;
    return TRUE;
}

gboolean
mh_jobs_have_idle_worker(MhJobs *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->running + (guint)g_sequence_get_length(self->ready) + self->retired_count < self->worker_count;
}

static MhTracedJob *
describe_job(const MhJobs *self, const MhJob *job, const char *work)
{
    /* A soft gate holds nothing back from an idle worker. */
    const MhGate *gate = job->gate != NULL && !job->gate->is_soft ? job->gate : NULL;
    MhTracedJob *traced = g_new(MhTracedJob, 1);
    *traced = (MhTracedJob){ .graph = self->number,
                             .number = job->serial,
                             .work = work,
                             .priority = job->priority,
                             .gate = gate != NULL ? gate->number : 0,
                             .gate_limit = gate != NULL ? gate->limit : 0,
                             .after = g_array_new(FALSE, FALSE, sizeof(guint64)) };
    return traced;
}

MhJob *
mh_jobs_new_job(MhJobs *self, const char *work, MhJobFunc func, gpointer data, GDestroyNotify destroy, double priority,
                MhGate *gate)
{
    MhJob *job = g_new0(MhJob, 1);
    /* A milestone takes no time, and what waits for it may be urgent. */
    *job = (MhJob){ .func = func,
                    .data = data,
                    .destroy = destroy,
                    .priority = func == NULL ? G_MAXDOUBLE : priority,
                    .gate = gate,
                    .blockers = 1 };
    MH_LOCK_SCOPE(&self->lock);
    job->serial = ++self->made;
    job->traced = self->trace != NULL ? describe_job(self, job, work) : NULL;
    g_hash_table_add(self->all, job);
    return job;
}

void
mh_jobs_order(MhJobs *self, MhJob *first, MhJob *job)
{
    MH_LOCK_SCOPE(&self->lock);
    if (job->traced != NULL)
        g_array_append_val(job->traced->after, first->serial);
    if (!first->done) {
        first->followers = g_slist_prepend(first->followers, job);
        job->blockers++;
    }
}

/* The serial of the job that this thread runs, or 0. */
static guint64
find_own_job(const MhJobs *self)
{
    for (const Worker *worker = self->workers; worker < self->workers + self->worker_count; worker++)
        if (worker->job != NULL && pthread_equal(worker->thread, pthread_self()))
            return worker->job->serial;
    return 0;
}

void
mh_jobs_submit(MhJobs *self, MhJob *job)
{
    MH_LOCK_SCOPE(&self->lock);
    if (job->traced != NULL) {
        job->traced->submitter = find_own_job(self);
        job->traced->submitted = g_get_monotonic_time();
    }
    self->unfinished++;
    remove_blocker(self, job);
}

void
mh_jobs_run(MhJobs *self, const char *work, MhJobFunc func, gpointer data, GDestroyNotify destroy, double priority,
            MhGate *gate)
{
    MhJob *job = mh_jobs_new_job(self, work, func, data, destroy, priority, gate);
    job->is_nameless = TRUE;
    mh_jobs_submit(self, job);
}

gboolean
mh_jobs_wait(MhJobs *self, GError **error)
{
    gint64 started = g_get_monotonic_time();
    pthread_mutex_lock(&self->lock);
    /* Workers that were woken just before a cancellation go back to sleep without a signal, hence the timeout. */
    while (self->running > 0 || (!is_stopped(self) && !g_sequence_is_empty(self->ready)))
        mh_cond_wait_for(&self->changed, &self->lock, 1000);
    g_autoptr(GError) failure = self->error != NULL ? g_error_copy(self->error) : NULL;
    guint stuck = self->unfinished;
    pthread_mutex_unlock(&self->lock);
    mh_trace_add_wait(self->trace, self->number, started);

    if (!mh_propagate(&failure, error))
        return FALSE;
    if (g_cancellable_set_error_if_cancelled(self->cancellable, error))
        return FALSE;
    return stuck == 0 ||
           mh_fail(error, MH_ERROR_FAILED, "internal error: %u jobs wait for work that never came", stuck);
}

static int
compare_age(gconstpointer a, gconstpointer b)
{
    return ((const MhJob *)a)->serial < ((const MhJob *)b)->serial ? -1 : 1;
}

void
mh_jobs_free(MhJobs *self)
{
    pthread_mutex_lock(&self->lock);
    self->closing = TRUE;
    if (self->unfinished > 0)
        g_cancellable_cancel(self->cancellable);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    for (guint i = 0; i < self->worker_count; i++)
        pthread_join(self->workers[i].thread, NULL);

    g_queue_clear(&self->soft_gates);
    g_sequence_free(self->ready);
    g_ptr_array_unref(self->gates);
    /* In the order of their making, since the data of one may outlive that of another. */
    GList *jobs = g_list_sort(g_hash_table_get_keys(self->all), compare_age);
    g_hash_table_steal_all(self->all);
    g_list_free_full(jobs, job_free);
    g_hash_table_unref(self->all);
    g_clear_error(&self->error);
    g_object_unref(self->cancellable);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    g_free(self->workers);
    g_free(self);
}
