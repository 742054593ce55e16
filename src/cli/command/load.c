#include "cli/report/load_dry_run.h"
#include "cli/report/output.h"
#include "commands.h"
#include "replay.h"
#include "scripting.h"

#include "myhaul/server/errors.h"

/* Attempts in a row that commit nothing, as when one row crashes the server. */
#define MOST_FRUITLESS_ATTEMPTS 10
#define RECONNECT_PAUSE_MS 250

typedef struct {
    MhReplay *replay;
    MhLoading *loading;
    const MhRun *attempt;
    gboolean files_are_verified;
} Load;

static gboolean
verify_files(gpointer data, GError **error)
{
    Load *self = data;
    self->files_are_verified = self->files_are_verified || mh_replay_verify_files(self->replay, self->attempt, error);
    return self->files_are_verified || mh_fail_hint(error, "Nothing was dropped");
}

/* A failure cancels the attempt alone, and a signal both it and the run. */
static gboolean
attempt_load(Load *self, GError **error)
{
    const MhConfig *config = self->replay->config;
    const MhRun *whole = self->replay->run;
    g_autoptr(MhScope) scope = mh_scope_new(whole->cancellable);
    g_autoptr(MhProgress) progress = mh_progress_new(whole->log, "loading");
    const MhRun run = { whole->threads, whole->log, progress, scope->cancellable };
    self->attempt = &run;
    MhServer *server = mh_server_new(&config->server, run.cancellable, error);
    gboolean loaded = server != NULL &&
                      mh_replay_into(self->replay, server, mh_loading_consumer_new(self->loading, server, &run), error);
    g_clear_pointer(&server, mh_server_free);
    self->attempt = NULL;
    return loaded;
}

/* Each new attempt goes by the journal, as --resume does, since the server may have been restarted meanwhile. */
static gboolean
load_persistently(Load *self, GError **error)
{
    const MhRun *run = self->replay->run;
    const MhLoadState *restore = &self->loading->restore;
    guint patience = self->replay->config->reconnect_timeout;
    g_autoptr(GError) loss = NULL;
    gint64 deadline = 0;
    for (guint fruitless = 0;;) {
        const MhLoadState before = *restore;
        g_autoptr(GError) failure = NULL;
        if (attempt_load(self, &failure))
            return TRUE;
        gboolean got_in = restore->result.attempts > before.result.attempts;
        if (!mh_error_is_disconnection(failure) || restore->result.attempts == 0 || patience == 0 ||
            (restore->result.has_begun && !restore->result.is_resumable))
            return mh_propagate(&failure, error);
        fruitless = restore->result.steps > before.result.steps ? 0 : fruitless + (guint)got_in;
        if (got_in) {
            g_clear_error(&loss);
            loss = g_error_copy(failure);
            deadline = g_get_monotonic_time() + patience * G_TIME_SPAN_SECOND;
        }
        if (fruitless == MOST_FRUITLESS_ATTEMPTS)
            return mh_propagate(&loss, error) || mh_fail_hint(error, "That has happened %u times in a row", fruitless);
        if (g_get_monotonic_time() > deadline)
            return mh_propagate(&loss, error) ||
                   mh_fail_hint(error, "After %u seconds (--reconnect-timeout): %s", patience, failure->message);
        if (got_in)
            mh_log(run->log, MH_LOG_WARNING, "connecting again, to go on after: %s", failure->message);
        if (!mh_pause(got_in ? RECONNECT_PAUSE_MS / 10 : RECONNECT_PAUSE_MS, run->cancellable, error))
            return FALSE;
    }
}

/* A load that was killed after it had removed its journal has left nothing to resume. */
static gboolean
confirm_completion(Load *self, GError **error)
{
    MhLog *log = self->replay->run->log;
    mh_log(log, MH_LOG_INFO, "no load is unfinished, and its objects exist; comparing them with the dump");
    g_autoptr(GError) failure = NULL;
    if (mh_replay_verify_server(self->replay, &failure)) {
        mh_replay_summarize(self->replay, "compared", NULL, "the load had finished, and the server matches the dump");
        return TRUE;
    }
    if (!g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED))
        return mh_propagate(&failure, error);
    return mh_fail(
        error, MH_ERROR_USAGE,
        "there is no unfinished load to resume, and %s. Use --drop-table to replace what is there. Nothing was changed",
        failure->message);
}

static gboolean
verify_if_asked(MhReplay *replay, GError **error)
{
    return !replay->config->verify_after_load || mh_replay_verify_server(replay, error) ||
           mh_fail_while(error, "the load finished, but --verify failed");
}

static gboolean
load_stored(MhReplay *replay, MhLoading *loading, GError **error)
{
    const MhLoadState *restore = &loading->restore;
    Load self = { .replay = replay, .loading = loading };
    loading->verify_files = verify_files;
    loading->data = &self;
    g_autoptr(GError) failure = NULL;
    gboolean is_loaded = load_persistently(&self, &failure);
    loading->data = NULL;
    if (!is_loaded && restore->result.may_be_complete)
        return confirm_completion(&self, error);
    if (!mh_propagate(&failure, error))
        return mh_loading_explain(loading, error);
    if (!mh_loading_end_tuning(loading, error) || !verify_if_asked(replay, error))
        return FALSE;
    g_autofree char *remark = mh_loading_remark(loading);
    mh_replay_summarize(replay, "loaded",
                        &(MhProgressTotals){ restore->result.kept_rows, restore->result.kept_bytes, 0 }, remark);
    return TRUE;
}

static gboolean
receive(gpointer archive, MhConsumer *consumer, G_GNUC_UNUSED const MhRun *attempt, GError **error)
{
    return mh_archive_receive(archive, consumer, error);
}

static gboolean
load_arriving(MhReplay *replay, MhLoading *loading, GError **error)
{
    MhRun attempt = *replay->run;
    MhProgressTotals totals = { 0 };
    MhServer *server = mh_server_new(loading->target, attempt.cancellable, error);
    g_autoptr(MhRelay) relay = server != NULL ? mh_loading_run_live(loading, replay->adapter, server, &attempt, receive,
                                                                    replay->archive, &totals, error)
                                              : NULL;
    g_clear_pointer(&server, mh_server_free);
    if (relay == NULL || !verify_if_asked(replay, error))
        return FALSE;
    g_autofree char *remark = mh_loading_remark(loading);
    mh_output_summary(attempt.log, "loaded", replay->selected, totals, remark);
    return TRUE;
}

/* myloader has no definitions to go by then, and adds the rows to whatever is there. */
static gboolean
appends_by_default(const MhConfig *config, const MhCatalog *catalog)
{
    return config->compat != NULL && catalog->objects->len > 0 &&
           ((const MhObject *)catalog->objects->pdata[0])->definition == NULL &&
           (config->load.existing == MH_EXISTING_FILL ||
            (config->load.existing == MH_EXISTING_DROP && !config->load.empties_databases));
}

gboolean
mh_load_input(const MhConfig *config, MhInput *input, const MhRun *run, GError **error)
{
    if (input->kind == MH_INPUT_SCRIPT)
        return mh_script_command_load(config, input, error);
    gboolean is_stream = input->kind == MH_INPUT_TAR_STREAM;
    if (is_stream && config->load.resume)
        return mh_fail(error, MH_ERROR_USAGE, "a load from a pipe cannot be resumed. Start over with --drop-table");
    if (is_stream && config->load.direct)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--direct may have to read rows twice, which a pipe does not allow. Save the dump in a file");
    g_autoptr(MhReplay) replay = mh_replay_new(config, input, error);
    if (replay == NULL)
        return FALSE;
    g_autoptr(MhLoading) loading = mh_loading_new(config, replay->selection, run);
    loading->restore.input.dump_id = mh_archive_manifest(replay->archive)->sums_sha256;
    loading->restore.input.is_live = is_stream;
    if (appends_by_default(config, replay->selected))
        loading->options.existing = MH_EXISTING_APPEND;
    if (config->dry_run)
        return mh_load_dry_run(loading, replay->adapter, replay->selected, config->location, error);
    return (is_stream ? load_arriving : load_stored)(replay, loading, error) && mh_loading_finish(loading, error);
}

gboolean
mh_command_load(const MhConfig *config, const MhRun *run, GError **error)
{
    /* A failure of the load has to end the wait for the stream, and must not pass for a signal. */
    g_autoptr(MhScope) scope = mh_scope_new(run->cancellable);
    const MhRun reading = { run->threads, run->log, NULL, scope->cancellable };
    g_autoptr(MhInput) input = mh_input_open(config, NULL, &reading, error);
    return input != NULL && mh_load_input(config, input, run, error);
}
