/* The merge engine. One attempt passes through these states, and a failure in any of them ends it:
 *
 *   planning   It takes the load's lock. plan/ checks the tables as for appending, and checks.c adds its own.
 *   comparing  Workers put each chunk into a temporary table, where the server applies --where to the dump's values
 *              and compares the rows with the target's. Those to be written become pending: they go into a temporary
 *              table of one further session, the writer.
 *   checking   The pending rows are held against the unique keys. A dry run ends here.
 *   writing    The writer updates and inserts them, in small transactions, with no checks of foreign keys.
 *   finishing  Sequences are moved on, and orphans are reported.
 *
 * Invariants:
 *   - Nothing is written until the whole dump has been read, and no obstacle is left.
 *   - Only a row with the key of a pending one is ever changed, and none is gone when a transaction commits.
 *   - A transaction commits only rows that it has read back as they are in the dump.
 *   - So a merge can be repeated at any point, and needs no journal. */
#include "load/apply/steps.h"
#include "load/plan/steps.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/text.h"
#include "myhaul/load/obstacles.h"
#include "steps.h"

typedef struct {
    MhConsumer consumer;
    MhServer *server;
    const MhLoadOptions *given; /* which the caller may still change at MH_LOAD_PHASE_BEGIN */
    MhLoadOptions options;
    MhLoadState *state;
    MhRun run_with_writer; /* for the plan, which opens a connection for each thread */
    MhMergeAttempt attempt;
    GHashTable *tables; /* MhObject to MhMergeTable */
} Merger;

typedef struct {
    MhMergeAttempt *attempt;
    MhMergeTable *table;
    MhChunk *chunk;
} ChunkJob;

MhMerge *
mh_merge_new(void)
{
    MhMerge *self = g_new(MhMerge, 1);
    *self = (MhMerge){ .counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .start_time = mh_time_now() };
    return self;
}

MhMergeCounts
mh_merge_total(const MhMerge *self)
{
    MhMergeCounts total = { 0 };
    GHashTableIter tables;
    g_hash_table_iter_init(&tables, self->counts);
    for (const MhMergeCounts *counts = NULL; g_hash_table_iter_next(&tables, NULL, (gpointer *)&counts);) {
        total.added += counts->added;
        total.changed += counts->changed;
        total.equal += counts->equal;
    }
    return total;
}

void
mh_merge_free(MhMerge *self)
{
    g_hash_table_unref(self->counts);
    g_free(self);
}

/* The tables that have rows, and their databases as mere names, since a merge touches nothing else. */
static MhCatalog *
select_tables(const MhCatalog *catalog)
{
    MhCatalog *tables = mh_catalog_new_like(catalog);
    g_autoptr(GHashTable) databases = g_hash_table_new(g_str_hash, g_str_equal);
    MH_FOREACH (const MhObject, object, catalog->objects)
        if (object->kind == MH_OBJECT_TABLE && object->has_rows)
            g_hash_table_add(databases, object->database);
    MH_FOREACH (MhObject, object, catalog->objects) {
        if (object->kind == MH_OBJECT_TABLE && object->has_rows) {
            g_ptr_array_add(tables->objects, mh_object_ref(object));
        } else if (object->kind == MH_OBJECT_DATABASE && g_hash_table_contains(databases, object->name)) {
            MhObject *database = mh_object_new_from(object, object->database, object->name);
            g_clear_pointer(&database->definition, mh_string_free);
            database->is_read_only = FALSE;
            g_ptr_array_add(tables->objects, database);
        }
    }
    return tables;
}

static gboolean
connect_and_lock(Merger *self, GError **error)
{
    MhLoadAttempt *load = &self->attempt.load;
    MhLoadPlan *plan = self->attempt.plan;
    MhLoadState *state = self->state;
    g_clear_pointer(&state->lock, mh_load_lock_free);
    load->connections = mh_preflight_connect(plan, error);
    if (load->connections == NULL)
        return FALSE;
    load->conn = load->connections->pdata[load->run->threads];
    if (plan->is_dry)
        return TRUE;
    state->lock = mh_load_lock_new(load->conn, state->input.token, load->run, error);
    if (state->lock == NULL)
        return FALSE;
    if (!mh_load_lock_claim(state->lock, &(MhLoadClaim){ .objects = plan->catalog->objects }, error))
        return FALSE;
    return mh_load_lock_register(state->lock, load->conn, error);
}

static gboolean
stop_at_obstacles(const Merger *self, GError **error)
{
    const MhLoadPlan *plan = self->attempt.plan;
    if (plan->is_dry)
        MH_FOREACH (const char, obstacle, plan->obstacles)
            g_ptr_array_add(self->attempt.merge->obstacles, g_strdup(obstacle));
    MhLog *log = plan->is_dry ? NULL : plan->run->log;
    return mh_stop_at_obstacles(plan->obstacles, self->server, &self->state->result, log, error);
}

static gboolean
make_plan(Merger *self, const MhCatalog *catalog, GError **error)
{
    MhMergeAttempt *attempt = &self->attempt;
    mh_merge_check_request(attempt->plan, catalog);
    if (!stop_at_obstacles(self, error))
        return FALSE;
    if (!connect_and_lock(self, error))
        return FALSE;
    if (!mh_meet_earlier_loads(attempt->plan, attempt->load.conn, error))
        return FALSE;
    if (!mh_preflight_target(attempt->plan, attempt->load.conn, error))
        return FALSE;
    if (!mh_merge_prepare_sessions(attempt, error))
        return FALSE;
    if (!mh_merge_plan_tables(attempt, error))
        return FALSE;
    return stop_at_obstacles(self, error);
}

static gboolean
enter_phase(const Merger *self, MhLoadPhase phase, MhCatalog *catalog, GError **error)
{
    const MhLoadInput *input = &self->state->input;
    return input->enter_phase(input->data, phase, catalog, error);
}

static gboolean
merger_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Merger *self = (Merger *)consumer;
    MhLoadAttempt *load = &self->attempt.load;
    if (!enter_phase(self, MH_LOAD_PHASE_BEGIN, catalog, error))
        return FALSE;
    self->options = *self->given;
    /* Every merge goes on from what the target holds, so --resume has no journal to look for. */
    self->options.resume = FALSE;
    load->result->attempts++;
    load->result->is_resumable = TRUE;
    g_autoptr(MhCatalog) tables = select_tables(catalog);
    self->attempt.plan = mh_plan_new(self->server, tables, &self->options, self->state, &self->run_with_writer);
    self->attempt.plan->is_dry = self->attempt.merge->obstacles != NULL;
    load->plan = self->attempt.plan;
    load->storage = storage;
    if (!make_plan(self, catalog, error))
        return FALSE;
    load->result->work = mh_plan_work(load->plan);
    if (!load->result->has_begun && !enter_phase(self, MH_LOAD_PHASE_CHANGE, catalog, error))
        return FALSE;
    if (!enter_phase(self, MH_LOAD_PHASE_FILL, catalog, error))
        return FALSE;
    MH_FOREACH (MhMergeTable, table, self->attempt.tables) {
        g_hash_table_insert(self->tables, table->plan->table, table);
        mh_progress_expect(load->run->progress, table->object->bytes);
        if (self->state->input.is_copy && !mh_object_is_transactional(mh_object_as_dumped(table->object)))
            load->locked_at_source++;
    }
    load->jobs = mh_jobs_new(load->run->threads, load->run->cancellable, load->run->trace, error);
    return load->jobs != NULL;
}

static gboolean
scan_chunk(gpointer data, guint worker, GError **error)
{
    const ChunkJob *job = data;
    MhConn *conn = job->attempt->load.connections->pdata[worker];
    if (!mh_merge_scan_chunk(job->attempt, job->table, job->chunk, conn, error))
        return mh_fail_while(error, "cannot merge %s from %s", job->table->object->label, job->chunk->file);
    return TRUE;
}

static void
chunk_job_free(gpointer data)
{
    mh_chunk_unref(((ChunkJob *)data)->chunk);
    g_free(data);
}

static gboolean
merger_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    Merger *self = (Merger *)consumer;
    MhMergeTable *table = g_hash_table_lookup(self->tables, chunk->table);
    /* A version that ended as it began is no current row. */
    if (table == NULL || chunk->special.zero_length)
        return TRUE;
    g_autofree char *obstacle = mh_row_size_obstacle(table->plan, chunk->checksum.largest_row);
    if (obstacle == NULL)
        obstacle = mh_special_rows_obstacle(table->plan, &chunk->special);
    if (obstacle != NULL)
        return mh_fail(error, MH_ERROR_FAILED, "%s", obstacle);
    if (chunk->warning != NULL)
        return mh_fail(error, MH_ERROR_DAMAGED, "%s has no exact rows in the dump: %s", table->object->label,
                       chunk->warning);
    ChunkJob *job = g_new(ChunkJob, 1);
    *job = (ChunkJob){ .attempt = &self->attempt, .table = table, .chunk = mh_chunk_ref(chunk) };
    mh_jobs_run(self->attempt.load.jobs, "scan chunk", scan_chunk, job, chunk_job_free, 0, NULL);
    return TRUE;
}

/* They outlast the attempt, so that what an earlier one has written does not count as equal. */
static MhMergeCounts *
counts_of(const MhMergeAttempt *attempt, const MhMergeTable *table)
{
    GHashTable *counts = attempt->merge->counts;
    if (!g_hash_table_contains(counts, table->object->label))
        g_hash_table_insert(counts, g_strdup(table->object->label), g_new0(MhMergeCounts, 1));
    return g_hash_table_lookup(counts, table->object->label);
}

static guint64
count_selected(const MhMergeTable *table)
{
    return table->found.added + table->found.changed + table->found.equal;
}

static gboolean
check_pending(Merger *self, GError **error)
{
    MhMergeAttempt *attempt = &self->attempt;
    guint64 selected = 0;
    MH_FOREACH (MhMergeTable, table, attempt->tables) {
        selected += count_selected(table);
        if (attempt->plan->is_dry)
            *counts_of(attempt, table) = table->found;
        if (table->sizes->len > 0 && !mh_merge_check_unique_keys(attempt, table, error))
            return mh_fail_while(error, "cannot check the unique keys of %s", table->object->label);
    }
    /* A condition that looks at the target may select nothing more after an earlier attempt. */
    if (selected == 0 && self->options.where != NULL && !self->state->result.has_begun)
        mh_plan_obstruct(attempt->plan, "--where matches no row of the dump");
    return stop_at_obstacles(self, error);
}

static gboolean
write_tables(MhMergeAttempt *attempt, GError **error)
{
    const MhRun *run = attempt->load.run;
    MH_FOREACH (const MhMergeTable, table, attempt->tables)
        for (guint i = 0; i < table->sizes->len; i++)
            mh_progress_expect(run->progress, g_array_index(table->sizes, guint32, i));
    MH_FOREACH (const MhMergeTable, table, attempt->tables) {
        MhMergeCounts *counts = counts_of(attempt, table);
        if (!mh_merge_write_table(attempt, table, counts, error))
            return mh_fail_while(error, "cannot merge %s", table->object->label);
        guint64 written = counts->added + counts->changed;
        counts->equal = count_selected(table) - MIN(written, count_selected(table));
    }
    return TRUE;
}

/* How many tables came before the last one whose triggers have fired. */
static guint
count_exposed_tables(const MhMergeAttempt *attempt)
{
    guint count = 0;
    for (guint i = 0; i < attempt->tables->len; i++) {
        const MhMergeTable *table = attempt->tables->pdata[i];
        const MhMergeCounts *counts = counts_of(attempt, table);
        if (table->has_triggers && counts->added + counts->changed > 0)
            count = i;
    }
    return count;
}

static gboolean
finish(MhMergeAttempt *attempt, GError **error)
{
    if (!mh_advance_sequences(&attempt->load, error))
        return FALSE;
    if (attempt->load.result->has_begun && !mh_report_orphans(&attempt->load, error))
        return FALSE;
    guint exposed = count_exposed_tables(attempt);
    for (guint i = 0; i < (attempt->merge->verifies ? attempt->tables->len : exposed); i++) {
        const char *cause = i < exposed ? "a trigger of another merged table, or a client," : "a client";
        if (!mh_merge_verify_table(attempt, attempt->tables->pdata[i], cause, error))
            return FALSE;
    }
    return TRUE;
}

/* Their values can depend on the session that wrote the row, and no statement can set them. */
static gboolean
report_generated(const MhMergeAttempt *attempt, GError **error)
{
    guint count = 0;
    MH_FOREACH (const MhMergeTable, table, attempt->tables) {
        if (!table->generates_otherwise)
            continue;
        mh_log(attempt->load.run->log, MH_LOG_ERROR,
               "%s: the target computes other values than the source held for a stored generated column. Its "
               "expression depends on the session, as on the time zone, which a load sets to UTC",
               table->object->label);
        count++;
    }
    return count == 0 || mh_fail(error, MH_ERROR_DAMAGED,
                                 "the rows are merged, but may differ from the source's in the tables named above");
}

static gboolean
merger_end(MhConsumer *consumer, GError **error)
{
    Merger *self = (Merger *)consumer;
    self->attempt.load.locked_at_source = 0;
    if (!mh_jobs_wait(self->attempt.load.jobs, error))
        return FALSE;
    if (!check_pending(self, error))
        return FALSE;
    if (self->attempt.plan->is_dry)
        return TRUE;
    if (!write_tables(&self->attempt, error))
        return FALSE;
    if (!finish(&self->attempt, error))
        return FALSE;
    return report_generated(&self->attempt, error);
}

static void
merger_free(MhConsumer *consumer)
{
    Merger *self = (Merger *)consumer;
    MhLoadAttempt *load = &self->attempt.load;
    g_clear_pointer(&load->jobs, mh_jobs_free);
    g_clear_pointer(&load->connections, g_ptr_array_unref);
    g_hash_table_unref(self->tables);
    g_ptr_array_unref(self->attempt.tables);
    g_clear_pointer(&self->attempt.plan, mh_load_plan_free);
    pthread_mutex_destroy(&load->lock);
    g_free(self);
}

MhConsumer *
mh_merger_new(MhServer *server, const MhLoadOptions *options, MhLoadState *state, MhMerge *merge, const MhRun *run)
{
    Merger *self = g_new(Merger, 1);
    *self = (Merger){
        .consumer = { .begin = merger_begin,
                      .chunk = merger_chunk,
                      .table_end = mh_consumer_ignore_table_end,
                      .end = merger_end,
                      .free = merger_free },
        .server = server,
        .given = options,
        .state = state,
        .run_with_writer = *run,
        .attempt = { .load = { .run = run, .result = &state->result },
                     .merge = merge,
                     .tables = g_ptr_array_new_with_free_func((GDestroyNotify)mh_merge_table_free) },
        .tables = g_hash_table_new(NULL, NULL),
    };
    self->run_with_writer.threads++;
    pthread_mutex_init(&self->attempt.load.lock, NULL);
    return &self->consumer;
}
