/* Gives the target the spatial reference systems that it lacks. One that it has is never replaced, since geometries
 * in other databases may depend on it. */
#include "myhaul/server/reference_systems.h"

#include "myhaul/sql/spatial.h"
#include "objects.h"

static void
plan_without_systems(MhLoader *loader, const MhReferenceSystem *system)
{
    const MhObject *user = mh_reference_system_find_user(system, loader->catalog->objects);
    if (mh_reference_system_is_standard(system))
        return;
    if (user != NULL && !loader->options->translates)
        mh_loader_obstruct(loader, "%s: it needs --translate, with which its spatial reference system %u is left out",
                           user->label, system->id);
    else
        mh_log(loader->run->log, MH_LOG_INFO,
               "the spatial reference system %u is left out, since the target keeps none", system->id);
}

static gboolean
plan_system(MhLoader *loader, const MhReferenceSystem *system, GError **error)
{
    MhSystemState state = MH_SYSTEM_PRESENT;
    if (!mh_reference_system_look_up(mh_loader_conn(loader), system, &state, error))
        return FALSE;
    gboolean may_create = mh_grants_allow(loader->grants, "SUPER", NULL, NULL) ||
                          mh_grants_allow(loader->grants, "CREATE_SPATIAL_REFERENCE_SYSTEM", NULL, NULL);
    if (state == MH_SYSTEM_DIFFERS)
        mh_loader_obstruct(loader,
                           "the spatial reference system %u has another definition on the target, under which the "
                           "dump's geometries would mean something else. Drop it there",
                           system->id);
    else if (state == MH_SYSTEM_NAME_TAKEN)
        mh_loader_obstruct(loader,
                           "the spatial reference system %u cannot be created: another on the target has its name, %s, "
                           "or its organization's code",
                           system->id, system->name);
    else if (state == MH_SYSTEM_ABSENT && !may_create)
        mh_loader_obstruct(loader,
                           "the target lacks the spatial reference system %u, and to create it needs SUPER or "
                           "CREATE_SPATIAL_REFERENCE_SYSTEM",
                           system->id);
    return TRUE;
}

gboolean
mh_plan_reference_systems(MhLoader *loader, GError **error)
{
    const GPtrArray *systems = loader->catalog->reference_systems;
    for (guint i = 0; i < systems->len; i++) {
        if (!mh_server_has_reference_systems(loader->server))
            plan_without_systems(loader, systems->pdata[i]);
        else if (!plan_system(loader, systems->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_create_reference_systems(const MhLoader *loader, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    const GPtrArray *systems = loader->catalog->reference_systems;
    for (guint i = 0; i < systems->len && mh_server_has_reference_systems(loader->server); i++) {
        const MhReferenceSystem *system = systems->pdata[i];
        MhSystemState state = MH_SYSTEM_PRESENT;
        if (!mh_reference_system_look_up(conn, system, &state, error))
            return FALSE;
        g_autofree char *statement = mh_reference_system_statement(system);
        if (state != MH_SYSTEM_PRESENT && !mh_conn_run(conn, error, "%s", statement))
            return mh_fail_while(error, "cannot create the spatial reference system %u", system->id);
    }
    return TRUE;
}
