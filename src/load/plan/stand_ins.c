/* Finds the stand-ins that a killed load has left on the target. */
#include "myhaul/server/schema/listing.h"
#include "myhaul/sql/definition/uses.h"
#include "steps.h"

static gboolean
find_in(MhConn *conn, const char *database, GPtrArray *found, GError **error)
{
    /* Each yields the database and the name. DROP TABLE takes a sequence too. */
    static const struct {
        MhObjectKind kind;
        const char *format;
    } queries[] = {
        { MH_OBJECT_TABLE, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %S AND "
                           "TABLE_COMMENT = %S" },
        { MH_OBJECT_FUNCTION, "SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE "
                              "ROUTINE_SCHEMA = %S AND ROUTINE_COMMENT = %S" },
        { MH_OBJECT_LIBRARY, "SELECT LIBRARY_SCHEMA, LIBRARY_NAME FROM information_schema.LIBRARIES WHERE "
                             "LIBRARY_SCHEMA = %S AND LIBRARY_COMMENT = %S" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(queries); i++) {
        if (queries[i].kind == MH_OBJECT_LIBRARY && !mh_server_has_libraries(mh_conn_server(conn)))
            continue;
        g_autoptr(MhResult) rows = mh_conn_query(conn, error, queries[i].format, database, MH_STAND_IN_COMMENT);
        if (rows == NULL)
            return mh_fail_while(error, "cannot look for stand-ins in database %s", database);
        while (mh_result_next(rows))
            g_ptr_array_add(found, mh_object_new(queries[i].kind, mh_result_text(rows, 0), mh_result_text(rows, 1)));
    }
    return TRUE;
}

GPtrArray *
mh_find_stand_ins(const MhLoadPlan *plan, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) found = mh_object_list_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < plan->broken->len; i++) {
        g_autoptr(GPtrArray) used = mh_object_uses(plan->broken->pdata[i], plan->catalog->origin.ignores_case);
        for (guint k = 0; k < used->len; k++) {
            const char *database = ((const MhObject *)used->pdata[k])->database;
            if (!g_hash_table_add(seen, g_strdup(database)))
                continue;
            g_ptr_array_add(found, mh_object_new(MH_OBJECT_DATABASE, database, database));
            if (!find_in(conn, database, found, error))
                return NULL;
        }
    }
    return g_steal_pointer(&found);
}

/* Takes them out of `existing`, since the load drops them first. */
gboolean
mh_overlook_stand_ins(MhLoadPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) found = mh_find_stand_ins(plan, plan->conn, error);
    for (guint i = 0; found != NULL && i < found->len; i++) {
        const MhObject *object = found->pdata[i];
        g_autofree char *key = mh_inspect_key(plan->server, object->kind, object->database, object->name);
        if (object->kind != MH_OBJECT_DATABASE)
            g_hash_table_remove(plan->existing, key);
    }
    return found != NULL;
}
