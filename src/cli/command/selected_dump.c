#include "selected_dump.h"

#include "dump_rules.h"

#include "myhaul/restore/producers.h"

gboolean
mh_selected_dump_open(MhSelectedDump *self, const MhConfig *config, MhInput *input, GError **error)
{
    const MhRun *run = input->run;
    self->timer = g_timer_new();
    if (config->insists_on_charset)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--default-character-set is for an SQL script. %s is a dump, whose text keeps its own",
                       input->label);
    self->selection = mh_selection_new(&config->selection, error);
    if (self->selection == NULL)
        return FALSE;
    self->adapter = mh_adapter_new(&config->adapt, run->log, error);
    if (self->adapter == NULL)
        return FALSE;
    self->archive = mh_input_open_archive(input, error);
    if (self->archive == NULL)
        return FALSE;
    if (input->storage->keys != NULL && mh_archive_manifest(self->archive)->encryption == NULL)
        mh_log(run->log, MH_LOG_WARNING, "%s is not encrypted, so --identity is not used", input->storage->location);
    self->catalog = mh_archive_select(self->archive, self->selection, run->log, error);
    if (self->catalog == NULL)
        return FALSE;
    self->producer = mh_archive_producer_new(self->archive, self->catalog, run->cancellable);
    return mh_dump_rules_check(config, mh_archive_catalog(self->archive), self->catalog, error);
}

void
mh_selected_dump_clear(MhSelectedDump *self)
{
    g_clear_pointer(&self->producer, mh_producer_free);
    g_clear_pointer(&self->adapter, mh_adapter_free);
    g_clear_pointer(&self->archive, mh_archive_free);
    g_clear_pointer(&self->selection, mh_selection_free);
    g_clear_pointer(&self->timer, g_timer_destroy);
}
