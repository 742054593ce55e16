/* Gives the tables their histograms. */
#include "myhaul/server/histograms.h"

#include "load/objects.h"
#include "myhaul/server/errors.h"

static gboolean
restore_for_table(gpointer data, guint worker, GError **error)
{
    const MhTableLoad *self = data;
    const MhLoader *loader = self->loader;
    const MhObject *table = self->table;
    if (!mh_histograms_fit(table, loader->server)) {
        mh_log(loader->run->log, MH_LOG_INFO,
               "%s: its histograms are left out, since the target keeps none of that kind", table->label);
        return TRUE;
    }
    g_autoptr(GError) failure = NULL;
    if (mh_histograms_restore(loader->connections->pdata[worker], table, &failure))
        return TRUE;
    if (self->target == NULL || mh_error_is_disconnection(failure))
        return mh_propagate(&failure, error) ||
               mh_fail_while(error, "cannot restore the histograms of %s", table->label);
    mh_log(loader->run->log, MH_LOG_WARNING, "%s keeps its definition, which does not take the dump's histograms: %s",
           table->label, failure->message);
    return TRUE;
}

gboolean
mh_restore_histograms(const MhLoader *loader, GError **error)
{
    for (guint i = 0; i < loader->tables->len; i++) {
        MhTableLoad *load = loader->tables->pdata[i];
        if (load->table->histograms->len > 0 && !load->appends)
            mh_jobs_run(loader->jobs, restore_for_table, load, NULL, (double)load->table->bytes, NULL);
    }
    return mh_jobs_wait(loader->jobs, error);
}
