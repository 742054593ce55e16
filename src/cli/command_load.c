#include "commands.h"
#include "load_dry_run.h"
#include "output.h"

#include "myhaul/conn.h"

/* Attempts in a row that commit nothing, as when one row crashes the server. */
#define MOST_FRUITLESS_ATTEMPTS 10
#define RECONNECT_PAUSE_MS 250

typedef struct {
    MhReplay *replay;
    MhRestore restore;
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
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    gulong link = mh_cancellable_link(whole->cancellable, cancellable);
    g_autoptr(MhProgress) progress = mh_progress_new(whole->log, "loading");
    const MhRun run = { whole->threads, whole->log, progress, cancellable };
    self->attempt = &run;
    MhServer *server = mh_server_new(&config->server, cancellable, error);
    gboolean loaded =
        server != NULL &&
        mh_replay_into(self->replay, server, mh_loader_new(server, &config->load, &self->restore, &run), error);
    g_clear_pointer(&server, mh_server_free);
    g_cancellable_disconnect(whole->cancellable, link);
    self->attempt = NULL;
    return loaded;
}

/* Each new attempt goes by the journal, as --resume does, since the server may have been restarted meanwhile. */
static gboolean
load_persistently(Load *self, GError **error)
{
    const MhRun *run = self->replay->run;
    const MhRestore *restore = &self->restore;
    guint patience = self->replay->config->reconnect_timeout;
    g_autoptr(GError) loss = NULL;
    gint64 deadline = 0;
    for (guint fruitless = 0;;) {
        const MhRestore before = *restore;
        g_autoptr(GError) failure = NULL;
        if (attempt_load(self, &failure))
            return TRUE;
        gboolean got_in = restore->attempts > before.attempts;
        if (!mh_error_is_disconnection(failure) || restore->attempts == 0 || patience == 0 ||
            (restore->has_begun && !restore->is_resumable))
            return mh_pass_on(&failure, error);
        fruitless = restore->steps > before.steps ? 0 : fruitless + (guint)got_in;
        if (got_in) {
            g_clear_error(&loss);
            loss = g_error_copy(failure);
            deadline = g_get_monotonic_time() + patience * G_TIME_SPAN_SECOND;
        }
        if (fruitless == MOST_FRUITLESS_ATTEMPTS)
            return mh_pass_on(&loss, error) || mh_fail_hint(error, "That has happened %u times in a row", fruitless);
        if (g_get_monotonic_time() > deadline)
            return mh_pass_on(&loss, error) ||
                   mh_fail_hint(error, "After %u seconds (--reconnect-timeout): %s", patience, failure->message);
        if (got_in)
            mh_log(run->log, MH_LOG_WARNING, "connecting again, to go on after: %s", failure->message);
        if (!mh_pause(got_in ? RECONNECT_PAUSE_MS / 10 : RECONNECT_PAUSE_MS, run->cancellable, error))
            return FALSE;
    }
}

static gboolean
explain_failure(const Load *self, GError **error)
{
    const MhRestore *restore = &self->restore;
    if (!restore->has_begun || (restore->is_complete && restore->differing_tables > 0))
        return FALSE;
    const char *way_out = restore->is_resumable ? "repeat the command with --resume"
                                                : "load again, with --drop-table or --if-exists truncate";
    if (restore->triggers_aside > 0)
        mh_log(self->replay->run->log, MH_LOG_WARNING,
               "the triggers that were set aside (%u) are missing until the load is finished", restore->triggers_aside);
    if (g_cancellable_is_cancelled(self->replay->run->cancellable))
        mh_log(self->replay->run->log, MH_LOG_WARNING, "the restore is incomplete: %s", way_out);
    return mh_fail_hint(error, "The restore is incomplete: when the cause is removed, %s", way_out);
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
        return mh_pass_on(&failure, error);
    return mh_fail(
        error, MH_ERROR_USAGE,
        "there is no unfinished load to resume, and %s. Use --drop-table to replace what is there. Nothing was changed",
        failure->message);
}

static void
summarize(const Load *self)
{
    const MhRestore *restore = &self->restore;
    g_autoptr(GString) remark = g_string_new(NULL);
    if (restore->kept_objects > 0)
        g_string_printf(remark, "%u of those objects skipped", restore->kept_objects);
    if (self->replay->config->verify_after_load)
        g_string_append_printf(remark, "%sthe server matches the dump", remark->len > 0 ? "; " : "");
    mh_replay_summarize(self->replay, "loaded", &(MhProgressTotals){ restore->kept_rows, restore->kept_bytes, 0 },
                        remark->len > 0 ? remark->str : NULL);
}

gboolean
mh_command_load(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhReplay) replay = mh_replay_new(config, run, error);
    if (replay == NULL)
        return FALSE;
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *token = g_strconcat("myhaul-run-", random, NULL);
    Load self = { .replay = replay,
                  .restore = { .dump_id = mh_archive_manifest(replay->archive)->sums_sha256,
                               .token = token,
                               .only_tables = mh_selection_lists_tables(replay->selection),
                               .before_destroying = verify_files,
                               .data = &self } };
    if (config->dry_run)
        return mh_load_dry_run(replay, &self.restore, error);

    g_autoptr(GError) failure = NULL;
    if (!load_persistently(&self, &failure) && self.restore.may_be_complete)
        return confirm_completion(&self, error);
    if (!mh_pass_on(&failure, error))
        return explain_failure(&self, error);
    if (config->verify_after_load && !mh_replay_verify_server(replay, error))
        return mh_fail_while(error, "the load finished, but --verify failed");
    summarize(&self);
    return TRUE;
}
