#include "replay.h"

#include "commands.h"
#include "output.h"

#include "myhaul/archive.h"
#include "myhaul/verify.h"

struct MhReplay {
    const MhConfig *config;
    const MhRun *run;
    GTimer *timer;
    MhSelection *selection;
    MhStorage *storage;
    MhArchive *archive;
    const MhCatalog *selected;
    MhServer *server;
};

static gboolean
open_dump(MhReplay *self, GError **error)
{
    self->selection = mh_selection_new(&self->config->selection, error);
    if (self->selection == NULL)
        return FALSE;
    self->storage = mh_storage_new_for_reading(self->config->location, error);
    if (self->storage == NULL)
        return FALSE;
    self->archive = mh_archive_open(self->storage, self->run->cancellable, error);
    if (self->archive == NULL)
        return FALSE;
    self->selected = mh_archive_select(self->archive, self->selection, self->run->log, error);
    return self->selected != NULL;
}

static gboolean
open_server(MhReplay *self, GError **error)
{
    if (!mh_command_needs_server(self->config))
        return TRUE;
    self->server = mh_server_new(&self->config->server, self->run->cancellable, error);
    return self->server != NULL;
}

MhReplay *
mh_replay_new(const MhConfig *config, const MhRun *run, GError **error)
{
    MhReplay *self = g_new0(MhReplay, 1);
    self->config = config;
    self->run = run;
    self->timer = g_timer_new();
    if (!open_dump(self, error) || !open_server(self, error))
        g_clear_pointer(&self, mh_replay_free);
    return self;
}

gboolean
mh_replay_pass(MhReplay *self, MhPass pass, GError **error)
{
    static const char *const verbs[] = {
        [MH_PASS_VERIFY_FILES] = "verifying", [MH_PASS_LOAD] = "loading", [MH_PASS_VERIFY_SERVER] = "comparing"
    };
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, verbs[pass]);
    MhRun run = *self->run;
    run.progress = progress;
    g_autoptr(MhConsumer) consumer = pass == MH_PASS_VERIFY_FILES ? mh_file_verifier_new(&run)
                                     : pass == MH_PASS_LOAD ? mh_loader_new(self->server, &self->config->load, &run)
                                                            : mh_server_verifier_new(self->server, &run);
    return mh_archive_replay(self->archive, consumer, error);
}

void
mh_replay_summarize(MhReplay *self, const char *verb, const char *remark)
{
    MhProgressTotals totals = { .seconds = g_timer_elapsed(self->timer, NULL) };
    for (guint i = 0; mh_selection_wants_data(self->selection) && i < self->selected->objects->len; i++) {
        const MhObject *object = self->selected->objects->pdata[i];
        totals.rows += object->rows;
        totals.bytes += object->bytes;
    }
    mh_output_summary(self->run->log, verb, self->selected, totals, remark);
}

void
mh_replay_free(MhReplay *self)
{
    g_clear_pointer(&self->server, mh_server_free);
    g_clear_pointer(&self->archive, mh_archive_free);
    g_clear_pointer(&self->storage, mh_storage_free);
    g_clear_pointer(&self->selection, mh_selection_free);
    g_timer_destroy(self->timer);
    g_free(self);
}
