#include "replay.h"

#include "cli/report/output.h"
#include "dump_rules.h"

#include "myhaul/layout/relay.h"
#include "myhaul/verify/verify.h"

static gboolean
open_dump(MhReplay *self, MhInput *input, GError **error)
{
    if (self->config->insists_on_charset)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--default-character-set is for an SQL script. %s is a dump, whose text keeps its own",
                       input->label);
    self->selection = mh_selection_new(&self->config->selection, error);
    self->adapter = self->selection != NULL ? mh_adapter_new(&self->config->adapt, self->run->log, error) : NULL;
    if (self->adapter == NULL)
        return FALSE;
    self->archive = mh_input_open_archive(input, error);
    if (self->archive == NULL)
        return FALSE;
    if (input->storage->keys != NULL && mh_archive_manifest(self->archive)->encryption == NULL)
        mh_log(self->run->log, MH_LOG_WARNING, "%s is not encrypted, so --identity is not used",
               input->storage->location);
    self->selected = mh_archive_select(self->archive, self->selection, self->run->log, error);
    return self->selected != NULL &&
           mh_dump_rules_check(self->config, mh_archive_catalog(self->archive), self->selected, error);
}

MhReplay *
mh_replay_new(const MhConfig *config, MhInput *input, GError **error)
{
    MhReplay *self = g_new0(MhReplay, 1);
    self->config = config;
    self->run = input->run;
    self->timer = g_timer_new();
    if (!open_dump(self, input, error))
        g_clear_pointer(&self, mh_replay_free);
    return self;
}

gboolean
mh_replay_into(MhReplay *self, MhServer *target, MhConsumer *consumer, GError **error)
{
    g_autoptr(MhConsumer) adapted = mh_adapter_wrap(self->adapter, target, consumer);
    return mh_archive_replay(self->archive, adapted, error);
}

gboolean
mh_replay_verify_files(MhReplay *self, const MhRun *run, GError **error)
{
    if (!mh_archive_has_digests(self->archive))
        return TRUE;
    g_autoptr(MhProgress) progress = mh_progress_new(run->log, "verifying");
    const MhRun pass = { run->threads, run->log, progress, run->cancellable };
    g_autoptr(MhConsumer) verifier = mh_file_verifier_new(&pass);
    if (!mh_archive_is_arriving(self->archive))
        return mh_archive_replay(self->archive, verifier, error);
    g_autoptr(MhRelay) relay = mh_relay_new(g_steal_pointer(&verifier), &pass);
    if (!mh_archive_receive(self->archive, mh_relay_consumer(relay), error))
        return mh_fail_with_first_error(run->cancellable, error);
    return TRUE;
}

gboolean
mh_replay_verify_server(MhReplay *self, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(&self->config->server, self->run->cancellable, error);
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "comparing");
    const MhRun pass = { self->run->threads, self->run->log, progress, self->run->cancellable };
    return server != NULL && mh_replay_into(self, server, mh_server_verifier_new(server, &pass), error);
}

void
mh_replay_summarize(MhReplay *self, const char *verb, const MhProgressTotals *left_out, const char *remark)
{
    MhProgressTotals totals = { .seconds = g_timer_elapsed(self->timer, NULL) };
    for (guint i = 0; mh_selection_wants_data(self->selection) && i < self->selected->objects->len; i++) {
        const MhObject *object = self->selected->objects->pdata[i];
        totals.rows += object->rows;
        totals.bytes += object->bytes;
    }
    totals.rows -= left_out != NULL ? left_out->rows : 0;
    totals.bytes -= left_out != NULL ? left_out->bytes : 0;
    mh_output_summary(self->run->log, verb, self->selected, totals, remark);
}

void
mh_replay_free(MhReplay *self)
{
    g_clear_pointer(&self->adapter, mh_adapter_free);
    g_clear_pointer(&self->archive, mh_archive_free);
    g_clear_pointer(&self->selection, mh_selection_free);
    g_timer_destroy(self->timer);
    g_free(self);
}
