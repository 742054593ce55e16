#include "loading.h"

#include "cli/report/output.h"
#include "commands.h"

#include "myhaul/model/flaws.h"

static gboolean
enter_phase(gpointer data, MhLoadPhase phase, GError **error)
{
    const MhLoading *self = data;
    if (phase == MH_LOAD_PHASE_DESTROY)
        return self->verify_files == NULL || self->verify_files(self->data, error);
    if (phase == MH_LOAD_PHASE_CHANGE)
        return self->replicator == NULL || mh_replicator_clear(self->replicator, error);
    return self->tuning == NULL || mh_tuning_disable_redo_log(self->tuning, error);
}

MhLoading *
mh_loading_new(const MhConfig *config, const MhSelection *selection, const MhRun *run)
{
    gboolean is_copy = config->command->id == MH_COMMAND_COPY;
    g_autofree char *random = g_uuid_string_random();
    MhLoading *self = g_new(MhLoading, 1);
    *self = (MhLoading){ config, run, is_copy ? &config->target->server : &config->server, config->load,
                         .restore.input = { .token = g_strconcat("myhaul-run-", random, NULL),
                                            .only_tables = mh_selection_lists_tables(selection),
                                            .enter_phase = enter_phase,
                                            .data = self } };
    self->options.translates = config->adapt.translate;
    if (config->replicates)
        self->replicator = mh_replicator_new(&config->replicate, self->target, is_copy ? &config->server : NULL, run);
    return self;
}

void
mh_loading_free(MhLoading *self)
{
    g_autoptr(GError) failure = NULL;
    if (!mh_loading_end_tuning(self, &failure))
        mh_log(self->run->log, MH_LOG_ERROR, "%s", failure->message);
    g_clear_pointer(&self->replicator, mh_replicator_free);
    g_free((char *)self->restore.input.token);
    g_free(self);
}

GPtrArray *
mh_loading_check_replication(MhLoading *self, const MhCatalog *catalog, GError **error)
{
    if (self->replicator == NULL || self->is_checked)
        return g_ptr_array_new();
    self->is_checked = TRUE;
    const GPtrArray *obstacles = mh_replicator_check(self->replicator, catalog, self->config->dry_run, error);
    const char *lines = mh_replicator_option_lines(self->replicator);
    self->options.skip_binlog = mh_replicator_skips_binlog(self->replicator);
    return obstacles != NULL && (lines == NULL || mh_output_print(lines, error))
               ? g_ptr_array_ref((GPtrArray *)obstacles)
               : NULL;
}

static MhTuningOptions
tuning_options(const MhLoading *self)
{
    MhTuningOptions options = self->config->tuning;
    options.keeps_rows = self->options.existing == MH_EXISTING_APPEND || self->options.existing == MH_EXISTING_SKIP;
    /* Where it is to fail instead, a table that exists is either an obstacle or the work of the load that it resumes.
     */
    options.drops_tables = self->options.existing == MH_EXISTING_DROP || self->options.existing == MH_EXISTING_FAIL;
    return options;
}

gboolean
mh_loading_check_tuning(const MhLoading *self, MhServer *server, const MhCatalog *catalog, GPtrArray *obstacles,
                        GError **error)
{
    MhTuningOptions options = tuning_options(self);
    if (!options.disables_redo_log)
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhConn) conn = mh_conn_open(server, MH_SESSION_READ, &failure);
    if (conn == NULL || mh_tuning_check(conn, catalog, &options, &failure) ||
        !g_error_matches(failure, MH_ERROR, MH_ERROR_USAGE))
        return mh_propagate(&failure, error);
    g_ptr_array_add(obstacles, g_strdup(failure->message));
    return TRUE;
}

/* Once, however many attempts there are. */
static gboolean
tune(MhLoading *self, MhServer *server, const MhCatalog *catalog, GError **error)
{
    MhTuningOptions options = tuning_options(self);
    return self->tuning != NULL ||
           (self->tuning = mh_tuning_begin(self->target, server, catalog, &options, self->run, error)) != NULL;
}

gboolean
mh_loading_end_tuning(MhLoading *self, GError **error)
{
    return self->tuning == NULL || mh_tuning_end(g_steal_pointer(&self->tuning), error);
}

typedef struct {
    MhConsumer consumer;
    MhConsumer *loader;
    MhServer *server;
    MhLoading *loading;
} Checker;

static gboolean
checker_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    const Checker *self = (const Checker *)consumer;
    g_autoptr(GPtrArray) obstacles = mh_loading_check_replication(self->loading, catalog, error);
    if (obstacles == NULL)
        return FALSE;
    if (obstacles->len == 0)
        return tune(self->loading, self->server, catalog, error) &&
               self->loader->begin(self->loader, catalog, storage, error);
    for (guint i = 0; i + 1 < obstacles->len; i++)
        mh_log(self->loading->run->log, MH_LOG_ERROR, "%s", (const char *)obstacles->pdata[i]);
    return mh_fail(error, MH_ERROR_USAGE, "%s. Nothing was changed",
                   (const char *)obstacles->pdata[obstacles->len - 1]);
}

static gboolean
checker_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    MhConsumer *loader = ((Checker *)consumer)->loader;
    return loader->chunk(loader, chunk, error);
}

static gboolean
checker_table_end(MhConsumer *consumer, MhObject *table, GError **error)
{
    MhConsumer *loader = ((Checker *)consumer)->loader;
    return loader->table_end(loader, table, error);
}

static gboolean
checker_end(MhConsumer *consumer, GError **error)
{
    MhConsumer *loader = ((Checker *)consumer)->loader;
    return loader->end(loader, error);
}

static void
checker_free(MhConsumer *consumer)
{
    mh_consumer_free(((Checker *)consumer)->loader);
    g_free(consumer);
}

MhConsumer *
mh_loading_consumer_new(MhLoading *self, MhServer *server, const MhRun *attempt)
{
    Checker *checker = g_new(Checker, 1);
    *checker = (Checker){ { checker_begin, checker_chunk, checker_table_end, checker_end, checker_free },
                          mh_loader_new(server, &self->options, &self->restore, attempt),
                          server,
                          self };
    return &checker->consumer;
}

MhRelay *
mh_loading_run_live(MhLoading *self, MhAdapter *adapter, MhServer *server, MhRun *attempt, MhProduceFunc produce,
                    gpointer data, MhProgressTotals *totals, GError **error)
{
    g_autoptr(MhProgress) progress = mh_progress_new(attempt->log, "loading");
    attempt->progress = progress;
    self->restore.input.is_live = TRUE;
    g_autoptr(MhRelay) relay =
        mh_relay_new(mh_adapter_wrap(adapter, server, mh_loading_consumer_new(self, server, attempt)), attempt);
    gboolean is_done = produce(data, mh_relay_consumer(relay), attempt, error);
    if (!is_done)
        mh_fail_with_first_error(attempt->cancellable, error);
    mh_relay_disconnect(relay);
    *totals = mh_progress_totals(progress);
    attempt->progress = NULL;
    return (is_done ? mh_loading_end_tuning(self, error) : mh_loading_explain(self, error)) ? g_steal_pointer(&relay)
                                                                                            : NULL;
}

gboolean
mh_loading_explain(const MhLoading *self, GError **error)
{
    const MhLoadState *restore = &self->restore;
    if (!restore->result.has_begun || (restore->result.is_complete && restore->result.differing_tables > 0))
        return FALSE;
    const char *way_out = restore->result.is_resumable ? "repeat the command with --resume"
                                                       : "load again, with --drop-table or --if-exists truncate";
    if (restore->result.triggers_aside > 0)
        mh_log(self->run->log, MH_LOG_WARNING,
               "the triggers that were set aside (%u) are missing until the load is finished",
               restore->result.triggers_aside);
    if (g_cancellable_is_cancelled(self->run->cancellable))
        mh_log(self->run->log, MH_LOG_WARNING, "the restore is incomplete: %s", way_out);
    return mh_fail_hint(error, "The restore is incomplete: when the cause is removed, %s", way_out);
}

char *
mh_loading_remark(const MhLoading *self)
{
    GString *remark = g_string_new(NULL);
    if (self->restore.result.kept_objects > 0)
        g_string_printf(remark, "%u of those objects skipped", self->restore.result.kept_objects);
    if (self->options.direct)
        g_string_append_printf(remark, "%s%u direct, %u through SQL", remark->len > 0 ? "; " : "",
                               self->restore.result.direct_tables, self->restore.result.sql_tables);
    if (self->config->verify_after_load)
        g_string_append_printf(remark, "%sthe server matches the dump", remark->len > 0 ? "; " : "");
    return g_string_free(remark, remark->len == 0);
}

gboolean
mh_loading_finish(MhLoading *self, GError **error)
{
    const char *outcome =
        self->replicator != NULL ? "the dump is loaded, with no replication started" : "the dump is loaded";
    if (!mh_check_flaw_count(self->restore.result.flawed_objects, outcome, error))
        return FALSE;
    return self->replicator == NULL ||
           (mh_replicator_clear(self->replicator, error) && mh_replicator_start(self->replicator, error));
}
