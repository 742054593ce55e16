/* The spatial reference systems that the dump needs. One that the target has is never replaced, since geometries in
 * other databases may depend on it. */
#include "myhaul/server/schema/reference_systems.h"
#include "myhaul/sql/definition/spatial.h"
#include "steps.h"

static void
check_without_systems(MhLoadPlan *plan, const MhReferenceSystem *system)
{
    const MhObject *user = mh_reference_system_find_user(system, plan->catalog->objects);
    if (mh_reference_system_is_standard(system))
        return;
    if (user != NULL && !plan->options->translates)
        mh_plan_obstruct(plan, "%s: it needs --translate, with which its spatial reference system %u is left out",
                         user->label, system->id);
    else
        mh_log(plan->run->log, MH_LOG_INFO, "the spatial reference system %u is left out, since the target keeps none",
               system->id);
}

static gboolean
check_system(MhLoadPlan *plan, const MhReferenceSystem *system, GError **error)
{
    MhSystemState state = MH_SYSTEM_PRESENT;
    if (!mh_reference_system_look_up(plan->conn, system, &state, error))
        return FALSE;
    if (state == MH_SYSTEM_DIFFERS)
        mh_plan_obstruct(plan,
                         "the spatial reference system %u has another definition on the target, under which the "
                         "dump's geometries would mean something else. Drop it there",
                         system->id);
    else if (state == MH_SYSTEM_NAME_TAKEN)
        mh_plan_obstruct(plan,
                         "the spatial reference system %u cannot be created: another on the target has its name, %s, "
                         "or its organization's code",
                         system->id, system->name);
    else if (state == MH_SYSTEM_ABSENT && !mh_plan_has_global(plan, "SUPER,CREATE_SPATIAL_REFERENCE_SYSTEM"))
        mh_plan_obstruct(plan,
                         "the target lacks the spatial reference system %u, and to create it needs SUPER or "
                         "CREATE_SPATIAL_REFERENCE_SYSTEM",
                         system->id);
    return TRUE;
}

gboolean
mh_check_reference_systems(MhLoadPlan *plan, GError **error)
{
    const GPtrArray *systems = plan->catalog->reference_systems;
    for (guint i = 0; i < systems->len; i++) {
        if (!mh_server_has_reference_systems(plan->server))
            check_without_systems(plan, systems->pdata[i]);
        else if (!check_system(plan, systems->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}
