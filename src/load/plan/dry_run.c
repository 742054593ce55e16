/* The plan as --dry-run shows it. */
#include "preflight.h"
#include "steps.h"

MhLoadPlan *
mh_load_plan_new(MhServer *server, MhCatalog *catalog, const MhLoadOptions *options, const MhLoadState *state,
                 const MhRun *run, GError **error)
{
    g_autoptr(MhLoadPlan) self = mh_plan_new(server, catalog, options, state, run);
    self->is_dry = TRUE;
    g_autoptr(GPtrArray) connections = mh_preflight_connect(self, error);
    if (connections == NULL || !mh_preflight_earlier_loads(self, connections->pdata[0], error))
        return NULL;
    if (!mh_preflight_target(self, connections->pdata[0], error))
        return NULL;
    for (guint i = 0; i < self->extra_objects->len; i++)
        mh_log(run->log, MH_LOG_WARNING, "--drop-database would drop %s, which the dump does not have",
               ((const MhObject *)self->extra_objects->pdata[i])->label);
    return g_steal_pointer(&self);
}

MhLoadSummary
mh_load_plan_summary(const MhLoadPlan *self)
{
    return (MhLoadSummary){ .obstacles = self->obstacles,
                            .resumes = self->resumes,
                            .flawed_objects = self->flawed_objects };
}

char *
mh_load_plan_describe_method(const MhLoadPlan *self, const MhObject *object)
{
    const MhTablePlan *table = g_hash_table_lookup(self->by_object, object);
    return table != NULL && self->options->direct ? mh_direct_describe(table, NULL) : NULL;
}
