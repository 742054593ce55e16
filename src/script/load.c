/* The two passes over a script: one that checks it, and one that runs it. */
#include "myhaul/script/load.h"

#include "check.h"
#include "cluster_check.h"
#include "myhaul/load/journal.h"
#include "myhaul/load/plan/direct_hint.h"
#include "myhaul/load/swap/obstacles.h"
#include "myhaul/server/replication/errant.h"
#include "swap/replacer.h"

/* The MH_IDENTITY_DUMP of a load that cannot be told from others, and so is never resumed. */
#define PIPE_ID "live"

typedef struct {
    const MhScriptText *text;
    MhScriptOptions options;
    MhLoadOptions load_options; /* those of `options` */
    const MhRun *run;
    MhConn *lookup;
    MhOverwriteCheck *overwrites;
    MhClaims *claims;
    MhImporter *importer; /* NULL without --direct */
    MhScriptMethods *methods;
    gboolean is_checked;
    MhScriptFindings findings;
    MhProgressTotals totals;
} Load;

/* The stages of the second pass. */
typedef struct {
    MhStatementFilter *filter;
    MhReplacer *replacer;
    MhDispatcher *dispatcher;
    MhChangedValues *changes;
    MhProgress *progress;
} Stages;

static void
load_clear(Load *self)
{
    g_clear_pointer(&self->importer, mh_importer_free);
    g_clear_pointer(&self->claims, mh_claims_free);
    g_clear_pointer(&self->overwrites, mh_overwrite_check_free);
    g_clear_pointer(&self->lookup, mh_conn_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Load, load_clear)

static gboolean
check_script(Load *self, MhCatalog *catalog, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    const MhScriptCheck check = { .text = self->text,
                                  .options = &self->options,
                                  .lookup = self->lookup,
                                  .overwrites = self->overwrites,
                                  .claims = self->claims,
                                  .importer = self->importer,
                                  .methods = self->options.only_checks ? self->methods : NULL,
                                  .run = self->run };
    self->is_checked = mh_script_check(&check, catalog, &self->findings, error);
    self->totals = (MhProgressTotals){ .bytes = self->findings.size, .seconds = g_timer_elapsed(timer, NULL) };
    return self->is_checked;
}

static gboolean
has_journal_of(const GPtrArray *journals, const char *script_id)
{
    MH_FOREACH (const MhJournal, journal, journals)
        if (g_strcmp0(mh_journal_identity(journal, MH_IDENTITY_DUMP), script_id) == 0)
            return TRUE;
    return FALSE;
}

/* The journal of an unfinished load knows that it was to replace, so --resume needs no --drop-table. */
static gboolean
recall_policy(Load *self, GError **error)
{
    g_autoptr(GPtrArray) journals = mh_journal_read_all(self->lookup, error);
    if (journals == NULL || journals->len == 0)
        return journals != NULL;
    MhScriptOptions silent = self->options;
    silent.only_checks = FALSE;
    const MhScriptCheck check = { .text = self->text, .options = &silent, .lookup = self->lookup, .run = self->run };
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    MhScriptFindings findings;
    if (!mh_script_check(&check, catalog, &findings, error))
        return FALSE;
    if (has_journal_of(journals, findings.id))
        self->load_options.existing = MH_EXISTING_DROP;
    return TRUE;
}

static gboolean
claim(const Load *self, MhReplacer *replacer, const MhScriptStatement *statement, GError **error)
{
    gboolean has_swapped = FALSE;
    mh_claims_note(self->claims, statement);
    if (!mh_claims_take(self->claims, &has_swapped, error))
        return FALSE;
    return !has_swapped || mh_replacer_look_again(replacer, error);
}

static gboolean
finish(const Stages *stages, GError **error)
{
    if (!mh_dispatcher_finish(stages->dispatcher, error))
        return FALSE;
    if (!mh_replacer_is_staging(stages->replacer))
        return TRUE;
    if (!mh_changed_values_check(stages->changes, error))
        return FALSE;
    return mh_replacer_finish(stages->replacer, error);
}

static gboolean
run_statements(const Load *self, const Stages *stages, GError **error)
{
    g_autoptr(MhClusterCheck) cluster = mh_cluster_check_new(self->lookup, &self->load_options, error);
    if (cluster == NULL)
        return FALSE;
    for (const MhScriptStatement *statement = NULL; mh_statement_filter_next(stages->filter, &statement, error);) {
        if (statement == NULL)
            return finish(stages, error);
        if (!self->is_checked)
            mh_progress_expect(stages->progress, statement->length);
        if (!self->is_checked && !mh_cluster_check_admit(cluster, statement, error))
            return FALSE;
        if (!self->is_checked && !claim(self, stages->replacer, statement, error))
            return FALSE;
        if (!mh_replacer_run(stages->replacer, statement, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean
explain_failure(const Load *self, const MhReplacer *replacer, GError **failure, GError **error)
{
    static const char *const states[] = {
        [MH_OUTCOME_UNCHANGED] = "Nothing was changed",
        [MH_OUTCOME_IN_PLACE] = "The restore is incomplete, and tables may lack rows and indexes: when the cause is "
                                "removed, load again with --drop-table",
        [MH_OUTCOME_SWAPPING] = "The new tables are whole, but the load is not finished: when the cause is removed, "
                                "repeat the command with --resume",
        [MH_OUTCOME_SWAPPED] = "All tables, views and stored programs are replaced. What the script says from there "
                               "on about accounts, settings, replication and whole databases is not done",
    };
    GCancellable *cancellable = self->run->cancellable;
    MhReplacerOutcome outcome = mh_replacer_outcome(replacer);
    gboolean is_staged = outcome == MH_OUTCOME_UNCHANGED && mh_replacer_is_staging(replacer);
    const char *state = is_staged ? "The tables in use are as they were" : states[outcome];
    mh_fail_with_first_error(cancellable, failure);
    /* After a signal, main() prints its own message in place of this error, so the advice is logged. */
    gboolean is_signalled = g_cancellable_is_cancelled(cancellable) && mh_first_error(cancellable) == NULL;
    if (is_signalled && (outcome != MH_OUTCOME_UNCHANGED || is_staged))
        mh_log(self->run->log, MH_LOG_WARNING, "%c%s", g_ascii_tolower(*state), state + 1);
    /* The status of a usage error would promise that nothing was touched. */
    if (outcome != MH_OUTCOME_UNCHANGED && g_error_matches(*failure, MH_ERROR, MH_ERROR_USAGE))
        (*failure)->code = MH_ERROR_FAILED;
    mh_fail_while(failure, "%s", self->options.label);
    mh_fail_hint(failure, "%s", state);
    return mh_propagate(failure, error);
}

static MhStagingStart
choose_start(const Load *self)
{
    if (!mh_script_must_swap(&self->options))
        return MH_STAGE_NEVER;
    if (!self->is_checked)
        return MH_STAGE_AT_OCCUPIED;
    return self->findings.swaps ? MH_STAGE_AT_ONCE : MH_STAGE_AT_REPLACEMENT;
}

static MhReplacer *
start_replacer(const Load *self, const Stages *stages, const MhRun *run)
{
    const MhJournal *resumed = mh_claims_resumed_load(self->claims);
    if (resumed != NULL)
        mh_log(run->log, MH_LOG_INFO, "the tables of this script are in place, so only the rest of it is loaded");
    else if (self->load_options.resume)
        mh_log(run->log, MH_LOG_INFO, "there is no swap of this script to finish, so it starts from the beginning");
    return mh_replacer_new(&(MhReplacerSetup){ .start = choose_start(self),
                                               .script_id = self->is_checked ? self->findings.id : PIPE_ID,
                                               .resumed = resumed,
                                               .earlier = mh_claims_swapped_loads(self->claims),
                                               .options = &self->load_options,
                                               .lookup = self->lookup,
                                               .lock = mh_claims_lock(self->claims),
                                               .filter = stages->filter,
                                               .dispatcher = stages->dispatcher,
                                               .run = run });
}

static gboolean
run_stages(Load *self, Stages *stages, const MhRun *run, GError **error)
{
    stages->replacer = start_replacer(self, stages, run);
    mh_progress_expect(stages->progress, self->findings.size);
    g_autoptr(GError) failure = NULL;
    if (!run_statements(self, stages, &failure))
        return explain_failure(self, stages->replacer, &failure, error);
    mh_dispatcher_report(stages->dispatcher, self->methods);
    double before = self->totals.seconds;
    self->totals = mh_progress_totals(stages->progress);
    self->totals.seconds += before;
    if (!mh_changed_values_check(stages->changes, error))
        return mh_fail_while(error, "%s", self->options.label);
    return TRUE;
}

static gboolean
run_script(Load *self, MhCatalog *catalog, GError **error)
{
    if (self->load_options.resume && self->findings.swaps)
        mh_claims_resume(self->claims, self->findings.id);
    gboolean has_swapped = FALSE;
    if (!mh_claims_take(self->claims, &has_swapped, error))
        return mh_fail_while(error, "%s", self->options.label);
    g_autoptr(MhScript) script = mh_script_open(self->text, &self->options, self->lookup, error);
    if (script == NULL)
        return FALSE;
    g_autoptr(MhStatementFilter) filter =
        mh_statement_filter_new(script, &self->options, self->findings.takes_all, catalog, self->run->log, error);
    if (filter == NULL)
        return FALSE;
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "loading");
    MhRun run = *self->run;
    run.progress = progress;
    g_autoptr(MhChangedValues) changes = mh_changed_values_new(run.log);
    /* The first pass has stopped asking this one once it knew of a swap. */
    if (self->findings.swaps) {
        mh_overwrite_check_free(self->overwrites);
        self->overwrites = mh_overwrite_check_new(self->lookup, self->load_options.existing);
    }
    const MhDispatcherSetup setup = { .lookup = self->lookup,
                                      .lock = mh_claims_lock(self->claims),
                                      .script = script,
                                      .filter = filter,
                                      .overwrites = self->overwrites,
                                      .changes = changes,
                                      .importer = self->importer,
                                      .direct_obstacle = self->findings.direct_obstacle,
                                      .options = &self->options,
                                      .run = &run };
    Stages stages = {
        .filter = filter, .dispatcher = mh_dispatcher_new(&setup, error), .changes = changes, .progress = progress
    };
    if (stages.dispatcher == NULL)
        return FALSE;
    gboolean has_run = run_stages(self, &stages, &run, error);
    /* The script's sessions must be gone before what they have staged can be dropped. */
    mh_dispatcher_free(stages.dispatcher);
    mh_replacer_free(stages.replacer);
    return has_run;
}

static gboolean
check_not_replica(const Load *self, GError **error)
{
    g_autofree char *obstacle = NULL;
    if (!mh_errant_find_obstacle(self->lookup, self->run->log, &obstacle, error))
        return FALSE;
    return obstacle == NULL || mh_fail(error, MH_ERROR_USAGE, "%s. Nothing was changed", obstacle);
}

/* A script's size says too little about that of its tables to refuse it, so this only warns. */
static gboolean
check_room(const Load *self, GError **error)
{
    g_autofree char *obstacle = NULL;
    return mh_swap_check_room(self->lookup, self->findings.size, FALSE, self->run->log, &obstacle, error);
}

static gboolean
connect_to_target(Load *self, MhServer *server, GError **error)
{
    const MhLoadOptions *options = &self->load_options;
    self->lookup = mh_conn_open(server, MH_SESSION_READ, error);
    if (self->lookup == NULL)
        return FALSE;
    if (!options->skip_binlog && !check_not_replica(self, error))
        return FALSE;
    if (options->direct)
        self->importer = mh_importer_new(self->lookup, options, self->run, error);
    if (options->direct && self->importer == NULL)
        return FALSE;
    if (options->resume && options->existing == MH_EXISTING_FAIL && self->text->can_repeat &&
        !recall_policy(self, error))
        return FALSE;
    self->overwrites = mh_overwrite_check_new(self->lookup, options->existing);
    self->claims = mh_claims_new(self->lookup, options, self->run);
    return TRUE;
}

MhCatalog *
mh_script_load(const MhScriptText *text, MhServer *server, const MhScriptOptions *options, const MhRun *run,
               MhProgressTotals *totals, MhScriptMethods *methods, GError **error)
{
    g_auto(Load) self = {
        .text = text, .options = *options, .load_options = *options->load, .methods = methods, .run = run
    };
    self.options.load = &self.load_options;
    if (server != NULL && !connect_to_target(&self, server, error))
        return NULL;
    g_autoptr(MhCatalog) checked = mh_catalog_new();
    if ((text->can_repeat || options->only_checks) && !check_script(&self, checked, error))
        return NULL;
    if (self.findings.swaps && !check_room(&self, error))
        return NULL;
    if (server != NULL)
        mh_suggest_direct_for_script(self.lookup, &self.load_options, self.findings.insert_size, run);
    g_autoptr(MhCatalog) loaded = mh_catalog_new();
    if (!options->only_checks && !run_script(&self, loaded, error))
        return NULL;
    *totals = self.totals;
    return mh_catalog_ref(options->only_checks ? checked : loaded);
}
