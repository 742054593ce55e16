#include "myhaul/base/jobs.h"
#include "myhaul/base/mutex.h"
#include "support.h"

#define MOST_WORKERS 8

typedef struct {
    GCancellable *cancellable;
    MhJobs *jobs;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GString *trace; /* the letters of the jobs, as they started */
    guint running;
    guint most_running;
    guint released;
    gboolean busy[MOST_WORKERS];
} Graph;

typedef struct {
    Graph *graph;
    char letter;
    guint company; /* it waits until this many jobs have started */
    gboolean fails;
    gboolean awaits_cancel;
    MhJob *delays; /* it adds a job that this one has to wait for */
} Step;

static Graph *
graph_new(guint workers)
{
    Graph *self = g_new0(Graph, 1);
    self->cancellable = g_cancellable_new();
    self->jobs = mh_jobs_new(workers, self->cancellable, NULL, NULL);
    self->trace = g_string_new(NULL);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    return self;
}

static void
graph_free(Graph *self)
{
    g_clear_pointer(&self->jobs, mh_jobs_free);
    g_object_unref(self->cancellable);
    g_string_free(self->trace, TRUE);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static void
await_starts(Graph *graph, guint count)
{
    MH_LOCK_SCOPE(&graph->lock);
    while (graph->trace->len < count)
        pthread_cond_wait(&graph->changed, &graph->lock);
}

static void
note_start(Graph *graph, char letter, guint worker)
{
    MH_LOCK_SCOPE(&graph->lock);
    g_assert_cmpuint(worker, <, MOST_WORKERS);
    g_assert_false(graph->busy[worker]);
    graph->busy[worker] = TRUE;
    graph->running++;
    graph->most_running = MAX(graph->most_running, graph->running);
    g_string_append_c(graph->trace, letter);
    pthread_cond_broadcast(&graph->changed);
}

static void
note_end(Graph *graph, guint worker)
{
    MH_LOCK_SCOPE(&graph->lock);
    graph->busy[worker] = FALSE;
    graph->running--;
}

static MhJob *add(Graph *graph, Step step, double priority, MhGate *gate);

static gboolean
run_step(gpointer data, guint worker, GError **error)
{
    const Step *step = data;
    Graph *graph = step->graph;
    note_start(graph, step->letter, worker);
    await_starts(graph, step->company);
    g_thread_yield();
    if (step->delays != NULL) {
        MhJob *added = add(graph, (Step){ .letter = '+' }, 0, NULL);
        mh_jobs_order(graph->jobs, added, step->delays);
        mh_jobs_submit(graph->jobs, added);
    }
    while (step->awaits_cancel && !g_cancellable_is_cancelled(graph->cancellable))
        g_usleep(100);
    note_end(graph, worker);
    return !step->fails || mh_fail(error, MH_ERROR_BUSY, "%c failed", step->letter);
}

static void
release_step(gpointer data)
{
    Graph *graph = ((Step *)data)->graph;
    g_free(data);
    MH_LOCK_SCOPE(&graph->lock);
    graph->released++;
}

static MhJob *
add(Graph *graph, Step step, double priority, MhGate *gate)
{
    step.graph = graph;
    return mh_jobs_new_job(graph->jobs, "step", run_step, g_memdup2(&step, sizeof step), release_step, priority, gate);
}

/* `first` may be NULL. */
static MhJob *
submit_after(Graph *graph, MhJob *first, MhJob *job)
{
    if (first != NULL)
        mh_jobs_order(graph->jobs, first, job);
    mh_jobs_submit(graph->jobs, job);
    return job;
}

static MhJob *
add_milestone(Graph *graph)
{
    return mh_jobs_new_job(graph->jobs, "milestone", NULL, NULL, NULL, 0, NULL);
}

static void
assert_runs(Graph *graph, const char *expected)
{
    g_autoptr(GError) error = NULL;
    mh_jobs_wait(graph->jobs, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(graph->trace->str, ==, expected);
    g_assert_cmpuint(graph->released, ==, strlen(expected));
}

static void
test_priority(void)
{
    g_autoptr(Graph) graph = graph_new(1);
    static const double priorities[] = { 1, 5, -1, 5, 9, 1 };
    MhJob *start = add_milestone(graph);
    for (gsize i = 0; i < G_N_ELEMENTS(priorities); i++)
        submit_after(graph, start, add(graph, (Step){ .letter = (char)('a' + i) }, priorities[i], NULL));
    mh_jobs_submit(graph->jobs, start);
    assert_runs(graph, "ebdafc");
}

static void
test_order(void)
{
    g_autoptr(Graph) graph = graph_new(4);
    MhJob *first = add(graph, (Step){ .letter = 'a' }, 0, NULL);
    MhJob *last = add(graph, (Step){ .letter = 'c' }, 9, NULL);
    for (int i = 0; i < 5; i++)
        mh_jobs_order(graph->jobs, submit_after(graph, first, add(graph, (Step){ .letter = 'b' }, 1, NULL)), last);
    mh_jobs_submit(graph->jobs, last);
    mh_jobs_submit(graph->jobs, first);
    assert_runs(graph, "abbbbbc");

    submit_after(graph, first, add(graph, (Step){ .letter = 'd' }, 0, NULL));
    assert_runs(graph, "abbbbbcd");
}

static void
test_growth(void)
{
    g_autoptr(Graph) graph = graph_new(1);
    MhJob *last = add(graph, (Step){ .letter = 'z' }, 9, NULL);
    MhJob *first = add(graph, (Step){ .letter = 'a', .delays = last }, 0, NULL);
    submit_after(graph, first, last);
    mh_jobs_submit(graph->jobs, first);
    assert_runs(graph, "a+z");
}

static void
test_milestone(void)
{
    g_autoptr(Graph) graph = graph_new(1);
    MhJob *start = add_milestone(graph);
    MhJob *first = submit_after(graph, start, add(graph, (Step){ .letter = 'a' }, 5, NULL));
    submit_after(graph, start, add(graph, (Step){ .letter = 'c' }, 1, NULL));
    submit_after(graph, submit_after(graph, first, add_milestone(graph)), add(graph, (Step){ .letter = 'b' }, 9, NULL));
    mh_jobs_submit(graph->jobs, start);
    assert_runs(graph, "abc");
}

static void
test_gate_limits(void)
{
    g_autoptr(Graph) graph = graph_new(MOST_WORKERS);
    MhGate *gate = mh_jobs_new_gate(graph->jobs, 2);
    for (guint i = 0; i < 200; i++)
        submit_after(graph, NULL, add(graph, (Step){ .letter = 'g', .company = 2 }, 0, gate));
    g_autofree char *all = g_strnfill(200, 'g');
    assert_runs(graph, all);
    g_assert_cmpuint(graph->most_running, ==, 2);
}

static void
test_gate_lets_others_pass(void)
{
    g_autoptr(Graph) graph = graph_new(2);
    MhGate *gate = mh_jobs_new_gate(graph->jobs, 1);
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'a', .company = 2 }, 0, gate));
    await_starts(graph, 1);
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'd' }, 5, gate));
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'c' }, 9, gate));
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'b' }, 0, NULL));
    assert_runs(graph, "abcd");
}

static void
test_all_workers_work(void)
{
    g_autoptr(Graph) graph = graph_new(MOST_WORKERS);
    assert_runs(graph, "");
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'a' }, 0, NULL));
    assert_runs(graph, "a");
    for (guint i = 0; i < MOST_WORKERS; i++)
        submit_after(graph, NULL, add(graph, (Step){ .letter = 'b', .company = 1 + MOST_WORKERS }, 0, NULL));
    assert_runs(graph, "abbbbbbbb");
    g_assert_cmpuint(graph->most_running, ==, MOST_WORKERS);
}

static void
test_first_failure(void)
{
    g_autoptr(Graph) graph = graph_new(2);
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'a', .awaits_cancel = TRUE, .fails = TRUE }, 0, NULL));
    await_starts(graph, 1);
    MhJob *failing = submit_after(graph, NULL, add(graph, (Step){ .letter = 'b', .fails = TRUE }, 9, NULL));
    submit_after(graph, failing, add(graph, (Step){ .letter = 'c' }, 0, NULL));
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'd' }, 0, NULL));

    g_autoptr(GError) error = NULL;
    g_assert_false(mh_jobs_wait(graph->jobs, &error));
    assert_failure(&error, MH_ERROR_BUSY, "b failed");
    g_assert_cmpuint(graph->running, ==, 0);
    g_clear_pointer(&graph->jobs, mh_jobs_free);
    g_assert_cmpstr(graph->trace->str, ==, "ab");
    g_assert_cmpuint(graph->released, ==, 4);
}

static void
test_cancellation(void)
{
    g_autoptr(Graph) graph = graph_new(2);
    g_cancellable_cancel(graph->cancellable);
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'a' }, 0, NULL));
    g_autoptr(GError) error = NULL;
    g_assert_false(mh_jobs_wait(graph->jobs, &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
    g_clear_pointer(&graph->jobs, mh_jobs_free);
    g_assert_cmpstr(graph->trace->str, ==, "");
}

static void
test_free_cancels(void)
{
    g_autoptr(Graph) finished = graph_new(1);
    g_clear_pointer(&finished->jobs, mh_jobs_free);
    g_assert_false(g_cancellable_is_cancelled(finished->cancellable));

    g_autoptr(Graph) graph = graph_new(1);
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'a', .awaits_cancel = TRUE }, 0, NULL));
    submit_after(graph, NULL, add(graph, (Step){ .letter = 'b' }, 0, NULL));
    await_starts(graph, 1);
    g_clear_pointer(&graph->jobs, mh_jobs_free);
    g_assert_cmpstr(graph->trace->str, ==, "a");
    g_assert_cmpuint(graph->released, ==, 2);
}

static void
test_stuck(void)
{
    g_autoptr(Graph) graph = graph_new(2);
    submit_after(graph, add_milestone(graph), add(graph, (Step){ .letter = 'a' }, 0, NULL));
    g_autoptr(GError) error = NULL;
    g_assert_false(mh_jobs_wait(graph->jobs, &error));
    assert_failure(&error, MH_ERROR_FAILED, "*1 jobs wait for work that never came");
}

static gboolean
fail_silently(G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED guint worker, G_GNUC_UNUSED GError **error)
{
    return FALSE;
}

static void
test_silent_failure(void)
{
    g_autoptr(Graph) graph = graph_new(1);
    mh_jobs_run(graph->jobs, "fail", fail_silently, NULL, NULL, 0, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(mh_jobs_wait(graph->jobs, &error));
    assert_failure(&error, MH_ERROR_FAILED, "*without a cause");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/jobs/the-highest-priority-runs-first-then-the-oldest", test_priority);
    g_test_add_func("/jobs/order-outranks-priority", test_order);
    g_test_add_func("/jobs/a-running-job-may-add-more", test_growth);
    g_test_add_func("/jobs/a-milestone-does-not-delay-urgent-work", test_milestone);
    g_test_add_func("/jobs/a-gate-limits-how-many-run", test_gate_limits);
    g_test_add_func("/jobs/a-full-gate-holds-back-only-its-own", test_gate_lets_others_pass);
    g_test_add_func("/jobs/workers-may-idle-or-all-run-at-once", test_all_workers_work);
    g_test_add_func("/jobs/the-first-failure-cancels-the-rest-and-is-reported", test_first_failure);
    g_test_add_func("/jobs/nothing-starts-once-cancelled", test_cancellation);
    g_test_add_func("/jobs/freeing-cancels-only-unfinished-work", test_free_cancels);
    g_test_add_func("/jobs/a-stuck-graph-fails-rather-than-hangs", test_stuck);
    g_test_add_func("/jobs/a-failure-without-a-cause-still-fails", test_silent_failure);
    return g_test_run();
}
