/* The restore driver.
 *
 *     attempt:    connect, check, PREPARE, the loader's preflight, DESTROY, CHANGE, FILL, rows and indexes
 *     if the loader has paused before its swap: STAGED, and another attempt
 *     if a binlog follows the dump: REPLAY
 *     afterwards: LOADED, VERIFY, the closing line, PUBLISH
 *
 * The target's data is not changed before every check has passed. An attempt has its own connections and its own
 * cancellable, so its failure leaves the restore free to try again; a signal cancels both. Any failure that ends the
 * restore is followed by the undo of every step. */
#include "merging.h"
#include "myhaul/load/obstacles.h"
#include "myhaul/model/flaws.h"
#include "myhaul/model/summary.h"
#include "myhaul/verify/passes.h"
#include "phases.h"
#include "reconnect.h"

static gboolean
prepare(MhRestore *self, GError **error)
{
    if (!mh_steps_check(self, error))
        return FALSE;
    if (!mh_stop_at_obstacles(self->obstacles, self->target, &self->load.result, self->run->log, error))
        return FALSE;
    return mh_steps_enter(self, MH_RESTORE_PREPARE, error);
}

static gboolean
follow_loader(gpointer data, MhLoadPhase phase, MhCatalog *catalog, GError **error)
{
    MhRestore *self = data;
    self->catalog = catalog;
    switch (phase) {
    case MH_LOAD_PHASE_BEGIN:
        return self->load.result.attempts > 0 || prepare(self, error);
    case MH_LOAD_PHASE_DESTROY:
        return mh_steps_enter(self, MH_RESTORE_DESTROY, error);
    case MH_LOAD_PHASE_CHANGE:
        return mh_steps_enter(self, MH_RESTORE_CHANGE, error);
    case MH_LOAD_PHASE_FILL:
        return mh_steps_enter(self, MH_RESTORE_FILL, error);
    }
    return TRUE;
}

/* Each attempt counts all rows, but only the bytes that it has loaded itself. */
static void
add_totals(MhProgressTotals *totals, MhProgressTotals attempt)
{
    totals->rows = attempt.rows;
    totals->bytes += attempt.bytes;
    totals->seconds += attempt.seconds;
}

static gboolean
attempt_load(MhRestore *self, GError **error)
{
    g_autoptr(MhScope) scope = mh_scope_new(self->run->cancellable);
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "loading");
    MhRun attempt = *self->run;
    attempt.progress = progress;
    attempt.cancellable = scope->cancellable;
    self->target = mh_server_new(self->options.target, attempt.cancellable, error);
    if (self->target == NULL)
        return FALSE;

    self->attempt = &attempt;
    gboolean was_staged = self->load.result.awaits_swap;
    MhConsumer *loader = self->merge != NULL
                             ? mh_merger_new(self->target, &self->options.load, &self->load, self->merge, &attempt)
                             : mh_loader_new(self->target, &self->options.load, &self->load, &attempt);
    MhConsumer *adapted = mh_adapter_wrap(self->options.adapter, self->target, loader);
    gboolean is_loaded = self->source->send(self->source, adapted, &attempt, error);
    if (!was_staged)
        add_totals(&self->totals, mh_progress_totals(progress));
    self->attempt = NULL;
    g_clear_pointer(&self->target, mh_server_free);
    return is_loaded;
}

/* A load that was killed after it had removed its journal has left nothing to resume. */
static gboolean
confirm_complete(MhRestore *self, GError **error)
{
    mh_log(self->run->log, MH_LOG_INFO, "no load is unfinished, and its objects exist; comparing them with the dump");
    g_autoptr(GError) failure = NULL;
    self->was_complete =
        mh_verify_server(self->source, self->options.adapter, self->options.target, NULL, self->run, &failure);
    if (!g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED))
        return mh_propagate(&failure, error);
    return mh_fail(
        error, MH_ERROR_USAGE,
        "there is no unfinished load to resume, and %s. Use --drop-table to replace what is there. Nothing was changed",
        failure->message);
}

/* Tells the user how to go on after a load that has failed half way. */
static void
add_remedy(const MhRestore *self, GError **error)
{
    const MhLoadResult *result = &self->load.result;
    if (self->options.is_interim || !result->has_begun || result->differing_tables > 0 || result->is_superseded)
        return;
    const char *state = !result->is_staging   ? "restore is incomplete"
                        : result->has_swapped ? "new tables may be in use, but the restore is incomplete"
                                              : "tables in use are as they were";
    const char *remedy = result->is_resumable ? "repeat the command with --resume"
                         : result->is_staging ? "repeat the command"
                                              : "load again, with --drop-table or --if-exists truncate";
    if (result->triggers_aside > 0)
        mh_log(self->run->log, MH_LOG_WARNING,
               "the triggers that were dropped for the load (%u) are missing until the load is finished",
               result->triggers_aside);
    /* After a signal the error itself is not shown. */
    if (g_cancellable_is_cancelled(self->run->cancellable))
        mh_log(self->run->log, MH_LOG_WARNING, "the %s: %s", state, remedy);
    mh_fail_hint(error, "The %s: when the cause is removed, %s", state, remedy);
}

static gboolean
load(MhRestore *self, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_attempt_until_loaded(self, attempt_load, &failure))
        return TRUE;
    if (self->load.result.may_be_complete && self->source->can_repeat)
        return confirm_complete(self, error);
    if (self->merge != NULL)
        mh_restore_add_merge_remedy(self, &failure);
    else
        add_remedy(self, &failure);
    return mh_propagate(&failure, error);
}

static char *
compose_remark(const MhRestore *self)
{
    if (self->was_complete)
        return g_strdup("the load had finished, and the server matches the dump");
    const MhLoadResult *result = &self->load.result;
    GString *remark = g_string_new(NULL);
    if (self->options.load.keeps_journal)
        g_string_append(remark, "counted before the replay");
    if (result->kept_objects > 0)
        g_string_append_printf(remark, "%s%u of those objects skipped", remark->len > 0 ? "; " : "",
                               result->kept_objects);
    if (self->options.load.direct)
        g_string_append_printf(remark, "%s%u direct, %u through SQL", remark->len > 0 ? "; " : "",
                               result->direct_tables, result->sql_tables);
    if (self->is_verified)
        g_string_append_printf(remark, "%sthe server matches the dump", remark->len > 0 ? "; " : "");
    return g_string_free(remark, remark->len == 0);
}

static void
log_summary(const MhRestore *self)
{
    const MhCatalog *catalog = self->source->catalog(self->source, NULL);
    /* The last attempt may have loaded only a part of a stored dump. */
    MhProgressTotals totals = self->totals;
    if (self->source->can_repeat) {
        totals = mh_objects_totals(catalog->objects);
        totals.rows -= self->was_complete ? 0 : self->load.result.kept_rows;
        totals.bytes -= self->was_complete ? 0 : self->load.result.kept_bytes;
        totals.seconds = g_timer_elapsed(self->options.timer, NULL);
    }
    const char *verb = self->options.is_copy ? "copied" : "loaded";
    g_autofree char *remark = compose_remark(self);
    mh_log_summary(self->run->log, self->was_complete ? "compared" : verb, catalog, totals, remark);
}

static gboolean
run_phases(MhRestore *self, GError **error)
{
    if (!load(self, error))
        return FALSE;
    gboolean is_paused = self->load.result.awaits_swap;
    if (is_paused && !mh_steps_enter(self, MH_RESTORE_STAGED, error))
        return FALSE;
    if (is_paused && !load(self, error))
        return FALSE;
    if (self->options.load.keeps_journal && !mh_steps_enter(self, MH_RESTORE_REPLAY, error))
        return FALSE;
    if (!mh_steps_enter(self, MH_RESTORE_LOADED, error))
        return FALSE;
    if (!mh_steps_enter(self, MH_RESTORE_VERIFY, error))
        return FALSE;
    if (self->merge != NULL)
        mh_restore_log_merge_summary(self);
    else if (!self->options.is_interim)
        log_summary(self);
    if (!mh_steps_enter(self, MH_RESTORE_PUBLISH, error))
        return FALSE;
    return mh_check_flaw_count(self->load.result.flawed_objects, "the dump is loaded", error);
}

static MhRestore *
restore_new(MhProducer *source, const MhRestoreOptions *options, const GPtrArray *steps, const MhRun *run)
{
    g_autofree char *random = g_uuid_string_random();
    MhRestore *self = g_new(MhRestore, 1);
    *self = (MhRestore){ .source = source,
                         .options = *options,
                         .steps = steps,
                         .run = run,
                         .obstacles = g_ptr_array_new_with_free_func(g_free),
                         .merge = options->load.existing == MH_EXISTING_MERGE ? mh_merge_new() : NULL,
                         .load.input = { .dump_id = source->id,
                                         .token = g_strconcat("myhaul-run-", random, NULL),
                                         .only_tables = options->only_tables,
                                         .is_live = !source->can_repeat,
                                         .reconnects = options->reconnect_timeout > 0,
                                         .is_copy = options->is_copy,
                                         .is_own_source = source->is_target,
                                         .enter_phase = follow_loader,
                                         .data = self } };
    return self;
}

gboolean
mh_restore(MhProducer *source, const MhRestoreOptions *options, const GPtrArray *steps, const MhRun *run,
           GError **error)
{
    g_autoptr(MhRestore) self = restore_new(source, options, steps, run);
    if (run_phases(self, error))
        return TRUE;
    mh_steps_undo(self);
    const MhLoadResult *result = &self->load.result;
    if (options->is_untouched != NULL)
        *options->is_untouched = !result->has_begun || (result->is_staging && !result->has_swapped);
    return FALSE;
}

MhRestore *
mh_restore_dry_run(MhProducer *source, const MhRestoreOptions *options, const GPtrArray *steps, const MhRun *run,
                   GError **error)
{
    g_autoptr(MhRestore) self = restore_new(source, options, steps, run);
    self->is_dry = TRUE;
    self->target = mh_server_new(options->target, run->cancellable, error);
    if (self->target == NULL)
        return NULL;
    if (self->merge != NULL)
        return mh_restore_try_merge(self, error) ? g_steal_pointer(&self) : NULL;
    MhCatalog *catalog = source->catalog(source, error);
    if (catalog == NULL)
        return NULL;
    self->catalog = mh_adapter_apply(options->adapter, catalog, self->target, error);
    if (self->catalog == NULL)
        return NULL;
    if (!mh_steps_check(self, error))
        return NULL;
    self->plan = mh_load_plan_new(self->target, self->catalog, &self->options.load, &self->load, run, error);
    if (self->plan == NULL)
        return NULL;
    const GPtrArray *obstacles = mh_load_plan_summary(self->plan).obstacles;
    for (guint i = 0; i < obstacles->len; i++)
        g_ptr_array_insert(self->obstacles, (int)i, g_strdup(obstacles->pdata[i]));
    return g_steal_pointer(&self);
}

void
mh_restore_free(MhRestore *self)
{
    g_clear_pointer(&self->plan, mh_load_plan_free);
    g_clear_pointer(&self->merge, mh_merge_free);
    g_clear_pointer(&self->target, mh_server_free);
    g_clear_pointer(&self->load.staged, g_hash_table_unref);
    g_clear_pointer(&self->load.stash, mh_storage_free);
    g_clear_pointer(&self->load.lock, mh_load_lock_free);
    g_ptr_array_unref(self->obstacles);
    g_free(self->follows);
    g_free((char *)self->load.input.token);
    g_free(self);
}
