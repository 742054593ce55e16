#include "findings.h"

gboolean
mh_findings_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    MhFindings *self = (MhFindings *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    self->storage = storage;
    for (guint i = 0; i < catalog->objects->len; i++)
        mh_progress_expect(self->run->progress, ((const MhObject *)catalog->objects->pdata[i])->bytes);
    self->large_rows = mh_large_rows_budget_new(self->run);
    self->jobs = mh_jobs_new(self->run->threads, self->run->cancellable, self->run->trace, error);
    return self->jobs != NULL;
}

void
mh_findings_add(MhFindings *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mh_log(self->run->log, MH_LOG_ERROR, "%s", text);
    atomic_fetch_add(&self->faults, 1);
}

gboolean
mh_findings_end(MhConsumer *consumer, GError **error)
{
    MhFindings *self = (MhFindings *)consumer;
    if (!mh_jobs_wait(self->jobs, error))
        return FALSE;
    guint faults = atomic_load(&self->faults);
    return faults == 0 || mh_fail(error, MH_ERROR_DAMAGED, "%s: %u %s%s, named above", self->verdict, faults,
                                  self->noun, faults == 1 ? "" : "s");
}

void
mh_findings_free(MhConsumer *consumer)
{
    MhFindings *self = (MhFindings *)consumer;
    g_clear_pointer(&self->jobs, mh_jobs_free);
    g_clear_pointer(&self->large_rows, mh_budget_free);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_free(self);
}
