/* The load engine. One attempt passes through these states, and a failure in any of them ends it:
 *
 *   planning  It takes the load's lock, finishes any swap that was cut short, and plan/ reads the target. Any obstacle
 *             stops it with nothing changed.
 *   clearing  The journal is written, and only then is anything dropped or emptied. MH_STEP_CLEARED ends this state. A
 *             load that stages its tables, as one that replaces any does by default, leaves those in use alone.
 *   filling   Jobs create all tables, then load or import their chunks as they arrive, then build their indexes.
 *             Imported tables get their names, and foreign keys follow. The attempt may pause here.
 *   finishing swap/ puts staged tables in use. Accounts, stored programs and views follow, each replacing its namesake.
 *   complete  The journal is removed, or left to a caller that has more to do.
 *
 * Invariants:
 *   - The plan does not change once it is made, and apply/ and direct/ change the target only as it says.
 *   - A transactional table's rows commit together with their entry in the journal, so no attempt loads them twice.
 *   - Once the journal says MH_STEP_CLEARED, a table that the rows go into is its own if it exists, and is kept.
 *   - No journal is read while a session of an earlier run of this load may still write to it.
 *   - The main thread uses the first worker's connection only while no job runs. */
#include "apply/steps.h"
#include "data_directory.h"
#include "direct/direct.h"
#include "myhaul/io/stash.h"
#include "myhaul/load/obstacles.h"
#include "plan/steps.h"

/* Above any chunk: a table's indexes are best built while its pages are still in memory. */
#define FINISH_PRIORITY 1e15

typedef struct {
    MhConsumer consumer;
    MhServer *server;
    const MhLoadOptions *options;
    MhLoadState *state;
    MhLoadPlan *plan;
    MhLoadAttempt attempt;
    GHashTable *tables; /* MhObject to MhTableLoad */
} Loader;

static gboolean
connect_and_lock(Loader *self, GError **error)
{
    MhLoadAttempt *attempt = &self->attempt;
    g_clear_pointer(&self->state->lock, mh_load_lock_free);
    attempt->connections = mh_preflight_connect(self->plan, error);
    if (attempt->connections == NULL)
        return FALSE;
    attempt->conn = attempt->connections->pdata[0];
    attempt->ddl = mh_live_ddl_new(attempt->conn, NULL, self->options, attempt->run);
    MhLoadState *state = self->state;
    const MhLoadHost *host = state->input.host;
    if (host == NULL)
        state->lock = mh_load_lock_new(attempt->conn, state->input.token, attempt->run, error);
    MhLoadLock *lock = host != NULL ? host->lock : state->lock;
    if (lock == NULL)
        return FALSE;
    const MhLoadClaim claim = { .objects = self->plan->catalog->objects,
                                .whole_databases = self->options->empties_databases,
                                .accounts = self->plan->catalog->accounts,
                                .load = self->plan->identity[MH_IDENTITY_NAMES] };
    if (!mh_load_lock_claim(lock, &claim, error))
        return FALSE;
    for (guint i = 0; i < attempt->connections->len; i++)
        if (!mh_load_lock_register(lock, attempt->connections->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean
make_plan(Loader *self, GError **error)
{
    MhLoadPlan *plan = self->plan;
    MhLoadResult *result = &self->state->result;
    gboolean may_go_on = mh_meet_earlier_loads(plan, self->attempt.conn, error);
    result->is_superseded = plan->is_superseded;
    if (!may_go_on)
        return FALSE;
    result->was_loaded_before |= plan->is_complete && !result->has_begun;
    result->is_complete = plan->is_complete;
    if (plan->is_complete)
        return TRUE;
    gboolean is_planned = mh_preflight_target(plan, self->attempt.conn, error);
    result->may_be_complete = plan->may_be_complete;
    result->flawed_objects = plan->flawed_objects;
    result->kept_objects = plan->kept_objects;
    result->kept_rows = plan->kept_rows;
    result->kept_bytes = plan->kept_bytes;
    if (is_planned)
        result->work = mh_plan_work(plan);
    return is_planned;
}

static gboolean
destroys_something(const MhLoadPlan *plan)
{
    gboolean destroys = !plan->is_staging && plan->extra_objects->len > 0;
    MH_FOREACH (const MhObject, object, plan->catalog->objects)
        destroys |= mh_plan_clears(plan, object);
    return destroys && !plan->is_cleared;
}

static gboolean
may_meet_clients(const MhLoadPlan *plan)
{
    gboolean replaces = plan->is_staging || plan->extra_objects->len > 0 || plan->suspended_triggers->len > 0;
    MH_FOREACH (const MhObject, object, plan->catalog->objects) {
        MhLoadAction action = mh_load_plan_action(plan, object);
        replaces |= action == MH_LOAD_REPLACE || action == MH_LOAD_TRUNCATE;
    }
    return replaces;
}

static gboolean
stop_deferring_signals(MhLoadAttempt *attempt, G_GNUC_UNUSED GError **error)
{
    mh_live_ddl_defer_signals(attempt->ddl, FALSE);
    return TRUE;
}

/* The steps of the states. Every step can be repeated by a later attempt. */
typedef gboolean (*Step)(MhLoadAttempt *attempt, GError **error);
static const Step clearing[] = {
    mh_lift_read_only,
    mh_import_remove_leftovers,
    mh_begin_journal,
    mh_prepare_target,
    mh_restore_counters,
    mh_create_broken_early,
    NULL,
};
static const Step filling[] = { mh_import_publish, mh_complete_tables, NULL };
static const Step finishing[] = {
    mh_advance_sequences,
    mh_swap_tables,
    mh_create_routines_and_views,
    mh_create_triggers_and_events,
    stop_deferring_signals,
    mh_report_orphans,
    mh_set_read_only,
    NULL,
};

static gboolean
take_steps(MhLoadAttempt *attempt, const Step *steps, GError **error)
{
    for (const Step *step = steps; *step != NULL; step++)
        if (!(*step)(attempt, error))
            return FALSE;
    return TRUE;
}

/* It lasts as long as the load, since what an attempt has put there is gone from the producer's memory. */
static gboolean
open_stash(Loader *self, GError **error)
{
    MhLoadAttempt *attempt = &self->attempt;
    MhLoadState *state = self->state;
    if (!state->input.is_live || !self->options->direct || self->plan->has_all_tables)
        return TRUE;
    if (state->stash == NULL) {
        g_autofree char *directory = mh_data_directory_find(attempt->conn, error);
        state->stash = directory != NULL ? mh_stash_new(directory, attempt->storage, error) : NULL;
    }
    attempt->storage = attempt->stash = state->stash;
    return state->stash != NULL;
}

/* Rows wait for all tables: creating one locks those that its foreign keys name, and would wait for their chunks. A
 * table that cannot be created then also ends the load early. */
static void
submit_tables(Loader *self)
{
    MhLoadAttempt *attempt = &self->attempt;
    MhJobs *jobs = attempt->jobs;
    attempt->index_gate = mh_jobs_new_gate(jobs, mh_index_builds_at_once(attempt->run->threads));
    attempt->read_back_gate = mh_jobs_new_soft_gate(jobs);
    attempt->all_created = mh_jobs_new_job(jobs, "milestone", NULL, NULL, NULL, 0, NULL);
    MH_FOREACH (MhTableLoad, table, attempt->tables) {
        const MhTablePlan *plan = table->plan;
        g_hash_table_insert(self->tables, plan->table, table);
        mh_progress_expect(attempt->run->progress, plan->table->bytes + (guint64)plan->index_cost + 1);
        table->finish =
            mh_jobs_new_job(jobs, "finish table", mh_import_finish_table, table, NULL,
                            FINISH_PRIORITY + plan->index_cost, plan->steps != NULL ? attempt->index_gate : NULL);
        attempt->unstarted_bytes += plan->table->bytes;
        if (plan->is_direct)
            table->import = mh_import_new(table);
        table->created = attempt->all_created;
        if (!plan->is_direct && mh_table_plan_creates(plan) && !plan->is_created) {
            MhJob *create = mh_jobs_new_job(jobs, "create table", mh_table_create, table, NULL, 0, NULL);
            mh_jobs_order(jobs, create, attempt->all_created);
            mh_jobs_submit(jobs, create);
            table->created = plan->is_filled_at_once ? create : table->created;
        }
        mh_jobs_order(jobs, table->created, table->finish);
        if (!plan->table->has_rows)
            mh_jobs_submit(jobs, table->finish);
    }
    mh_jobs_submit(jobs, attempt->all_created);
}

static gboolean
is_locked_at_source(const Loader *self, const MhObject *object)
{
    return self->state->input.is_copy && object->has_rows && !mh_object_is_transactional(mh_object_as_dumped(object));
}

static gboolean
loader_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Loader *self = (Loader *)consumer;
    MhLoadAttempt *attempt = &self->attempt;
    const MhLoadInput *input = &self->state->input;
    if (!input->enter_phase(input->data, MH_LOAD_PHASE_BEGIN, catalog, error))
        return FALSE;
    attempt->result->attempts++;
    self->plan = mh_plan_new(self->server, catalog, self->options, self->state, attempt->run);
    attempt->plan = self->plan;
    attempt->storage = storage;
    MH_FOREACH (const MhObject, object, catalog->objects)
        attempt->locked_at_source += (guint)is_locked_at_source(self, object);
    attempt->large_rows = mh_large_rows_budget_new(attempt->run);
    attempt->jobs = mh_jobs_new(attempt->run->threads, attempt->run->cancellable, attempt->run->trace, error);
    if (attempt->jobs == NULL || !connect_and_lock(self, error))
        return FALSE;
    if (!make_plan(self, error))
        return FALSE;
    if (self->plan->is_complete)
        return TRUE;
    /* The objects of a load that has finished are no obstacles, if they turn out to match the dump. */
    MhLog *log = self->plan->may_be_complete && !input->is_live ? NULL : attempt->run->log;
    if (!mh_stop_at_obstacles(self->plan->obstacles, self->server, attempt->result, log, error))
        return FALSE;
    if (!open_stash(self, error))
        return FALSE;
    if (may_meet_clients(self->plan) && !mh_attempt_spare_clients(attempt, error))
        return FALSE;
    MH_FOREACH (const MhTablePlan, table, self->plan->tables)
        g_ptr_array_add(attempt->tables, mh_table_load_new(attempt, table));
    if (destroys_something(self->plan) && !input->enter_phase(input->data, MH_LOAD_PHASE_DESTROY, catalog, error))
        return FALSE;
    if (!attempt->result->has_begun && !input->enter_phase(input->data, MH_LOAD_PHASE_CHANGE, catalog, error))
        return FALSE;
    if (!take_steps(attempt, clearing, error))
        return FALSE;
    const MhEntry cleared = { .step = MH_STEP_CLEARED };
    if (!self->plan->is_cleared && !mh_journal_add(self->plan->journal, attempt->conn, &cleared, error))
        return FALSE;
    if (!input->enter_phase(input->data, MH_LOAD_PHASE_FILL, catalog, error))
        return FALSE;
    if (!self->plan->has_all_tables)
        submit_tables(self);
    return TRUE;
}

/* Counts the chunk, and returns the time from it to the table's end, so that the longest path is begun first. */
static double
count_chunk(MhTableLoad *table, const MhChunk *chunk)
{
    MH_LOCK_SCOPE(&table->attempt->lock);
    guint64 left = table->table->bytes - MIN(table->bytes_seen, table->table->bytes);
    table->bytes_seen += chunk->bytes;
    mh_checksum_merge(&table->checksum, &chunk->checksum);
    mh_checksum_merge(&table->generated, &chunk->generated);
    return (double)left / (table->gate != NULL ? 1 : table->attempt->run->threads) + table->plan->index_cost;
}

static gboolean
loader_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    const Loader *self = (Loader *)consumer;
    MhTableLoad *table = g_hash_table_lookup(self->tables, chunk->table);
    if (table == NULL)
        return TRUE;
    g_autofree char *obstacle = mh_row_size_obstacle(table->plan, chunk->checksum.largest_row);
    if (obstacle == NULL)
        obstacle = mh_special_rows_obstacle(table->plan, &chunk->special);
    if (obstacle != NULL)
        return mh_fail(error, MH_ERROR_FAILED, "%s", obstacle);
    if (chunk->warning != NULL)
        mh_table_report_inexact(table, chunk->warning);

    double priority = count_chunk(table, chunk);
    if (table->plan->is_direct)
        mh_import_add_chunk(table->import, chunk);
    else
        mh_table_submit_chunk(table, chunk, priority);
    return TRUE;
}

static gboolean
loader_table_end(MhConsumer *consumer, MhObject *object, G_GNUC_UNUSED GError **error)
{
    Loader *self = (Loader *)consumer;
    self->attempt.locked_at_source -= (guint)is_locked_at_source(self, object);
    MhTableLoad *table = g_hash_table_lookup(self->tables, object);
    if (table != NULL && table->plan->is_direct)
        mh_import_end(g_steal_pointer(&table->import));
    if (table != NULL)
        mh_jobs_submit(self->attempt.jobs, table->finish);
    return TRUE;
}

static gboolean
complete_tables(MhLoadAttempt *attempt, MhLoadState *state, GError **error)
{
    if (!mh_jobs_wait(attempt->jobs, error))
        return FALSE;
    /* It is empty by now, and must not outlast the producer's storage. */
    if (attempt->stash != NULL)
        attempt->storage = attempt->stash = NULL;
    g_clear_pointer(&state->stash, mh_storage_free);
    if (!take_steps(attempt, filling, error))
        return FALSE;
    if (attempt->plan->options->direct)
        mh_direct_summarize(attempt);
    if (attempt->plan->is_staging && atomic_load(&attempt->differing_tables) > 0) {
        attempt->result->differing_tables = atomic_load(&attempt->differing_tables);
        return mh_fail(error, MH_ERROR_DAMAGED,
                       "the tables named above would differ from the source, so nothing is replaced. To take them as "
                       "they are, use --in-place");
    }
    return TRUE;
}

static void
pause_before_swap(Loader *self)
{
    MhLoadState *state = self->state;
    g_clear_pointer(&state->staged, g_hash_table_unref);
    state->staged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)mh_object_unref);
    MH_FOREACH (const MhTablePlan, table, self->plan->tables)
        if (table->is_staged)
            g_hash_table_insert(state->staged, g_strdup(table->key), mh_object_ref(table->stored));
    state->result.awaits_swap = TRUE;
    self->attempt.keeps_staged = TRUE;
}

/* A run that finds this entry has nothing to load, and goes on with what follows. */
static gboolean
leave_journal(MhLoadAttempt *attempt, GError **error)
{
    const MhLoadPlan *plan = attempt->plan;
    MhLoadResult *result = attempt->result;
    g_strlcpy(result->journal, mh_journal_table(plan->journal)->name, sizeof result->journal);
    result->has_begun = result->is_resumable = result->has_journal = TRUE;
    return plan->is_complete ||
           mh_journal_add(plan->journal, attempt->conn, &(MhEntry){ .step = MH_STEP_LOADED }, error);
}

static gboolean
loader_end(MhConsumer *consumer, GError **error)
{
    Loader *self = (Loader *)consumer;
    MhLoadAttempt *attempt = &self->attempt;
    const MhLoadPlan *plan = attempt->plan;
    if (!plan->is_complete) {
        if (!plan->has_all_tables && !complete_tables(attempt, self->state, error))
            return FALSE;
        if (plan->is_staging && !plan->has_all_tables && self->options->pauses_before_swap) {
            pause_before_swap(self);
            return TRUE;
        }
        if (self->state->input.host == NULL && !take_steps(attempt, finishing, error))
            return FALSE;
        attempt->result->differing_tables = atomic_load(&attempt->differing_tables);
        attempt->result->is_complete = TRUE;
    }
    if (self->options->keeps_journal && attempt->result->differing_tables == 0)
        return leave_journal(attempt, error);
    if (!mh_journal_remove(attempt->plan->journal, attempt->conn, error))
        return FALSE;
    if (!mh_set_last_read_only(attempt, error))
        return FALSE;
    return attempt->result->differing_tables == 0 ||
           mh_fail(error, MH_ERROR_DAMAGED, "everything is loaded, but the tables named above differ from the source");
}

static void
loader_free(MhConsumer *consumer)
{
    Loader *self = (Loader *)consumer;
    MhLoadAttempt *attempt = &self->attempt;
    g_clear_pointer(&attempt->jobs, mh_jobs_free);
    g_clear_pointer(&attempt->large_rows, mh_budget_free);
    g_clear_pointer(&attempt->accounts, mh_account_load_free);
    g_clear_pointer(&attempt->present, g_hash_table_unref);
    g_clear_pointer(&attempt->ddl, mh_live_ddl_free);
    g_clear_pointer(&attempt->monitor, mh_conn_free);
    g_clear_pointer(&attempt->connections, g_ptr_array_unref);
    mh_discard_staged(attempt);
    attempt->result->steps += atomic_load(&attempt->commits);
    g_hash_table_unref(self->tables);
    g_ptr_array_unref(attempt->tables);
    g_clear_pointer(&self->plan, mh_load_plan_free);
    pthread_mutex_destroy(&attempt->lock);
    g_free(self);
}

MhConsumer *
mh_loader_new(MhServer *server, const MhLoadOptions *options, MhLoadState *state, const MhRun *run)
{
    Loader *self = g_new(Loader, 1);
    *self = (Loader){
        .consumer = { .begin = loader_begin,
                      .chunk = loader_chunk,
                      .table_end = loader_table_end,
                      .end = loader_end,
                      .free = loader_free },
        .server = server,
        .options = options,
        .state = state,
        .attempt = { .run = run,
                     .result = &state->result,
                     .tables = g_ptr_array_new_with_free_func((GDestroyNotify)mh_table_load_free) },
        .tables = g_hash_table_new(NULL, NULL),
    };
    pthread_mutex_init(&self->attempt.lock, NULL);
    return &self->consumer;
}
