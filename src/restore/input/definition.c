/* A dump that has only rows is read by the definitions of the tables that are to take them. */
#include "myhaul/model/renames.h"
#include "myhaul/restore/input.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/server/schema/definitions.h"

GString *
mh_read_target_definition(MhServer *target, const MhAdaptOptions *options, const MhObject *table, GError **error)
{
    const char *database = options->into != NULL ? options->into : table->database;
    const char *name = table->name;
    g_autoptr(MhRenames) renames = mh_renames_new(options->renames, FALSE, error);
    if (renames == NULL)
        return NULL;
    mh_renames_apply(renames, &database, &name);
    g_autoptr(MhObject) found = mh_object_new(MH_OBJECT_TABLE, database, name);
    g_autoptr(MhInspector) inspector = mh_inspector_new(target);
    g_autoptr(MhConn) conn = mh_conn_open(target, MH_SESSION_READ, error);
    g_autoptr(GError) failure = NULL;
    if (conn == NULL || mh_inspector_read(inspector, conn, found, &failure))
        return g_steal_pointer(&found->definition);
    if (failure->domain == MH_SERVER_ERROR &&
        (failure->code == MH_ER_NO_SUCH_TABLE || failure->code == MH_ER_BAD_DATABASE))
        mh_fail(error, MH_ERROR_USAGE, "%s does not exist, and the dump has only its rows. Create the tables first",
                found->label);
    else
        mh_propagate(&failure, error);
    return NULL;
}
