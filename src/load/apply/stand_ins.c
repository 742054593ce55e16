/* Creates the views and routines that lack something, with stand-ins that exist only meanwhile. */
#include "load/objects.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/listing.h"
#include "myhaul/server/presence.h"
#include "myhaul/sql/uses.h"

static gboolean
ignores_case(const MhLoader *loader)
{
    return loader->catalog->origin.ignores_case;
}

/* A list of one MhObject for each database that has something that a broken object of the load uses. */
static GPtrArray *
list_places(const MhLoader *loader)
{
    GPtrArray *places = mh_object_list_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) broken = mh_list_broken(loader->catalog->objects, ignores_case(loader));
    for (guint i = 0; i < broken->len; i++) {
        g_autoptr(GPtrArray) used = mh_object_uses(broken->pdata[i], ignores_case(loader));
        for (guint k = 0; k < used->len; k++) {
            const char *database = ((const MhObject *)used->pdata[k])->database;
            if (g_hash_table_add(seen, g_strdup(database)))
                g_ptr_array_add(places, mh_object_new(MH_OBJECT_DATABASE, database, database));
        }
    }
    return places;
}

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

/* A database is dropped only if it bears the mark, is none of the load's, and is empty. */
static gboolean
remove_database(const MhLoader *loader, MhConn *conn, const MhObject *database, GError **error)
{
    if (mh_loader_incoming(loader, MH_OBJECT_DATABASE, database->name, database->name) != NULL)
        return TRUE;
    g_autofree char *collation = mh_conn_query_text(
        conn, error, "SELECT DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %S",
        database->name);
    if (g_strcmp0(collation, MH_STAND_IN_COLLATION) != 0)
        return collation != NULL;
    g_autoptr(GPtrArray) content = mh_object_list_new();
    if (!mh_inspect_objects(conn, database->name, NULL, FALSE, content, error))
        return FALSE;
    return content->len > 0 || mh_conn_run(conn, error, "DROP DATABASE %O", database);
}

static gboolean
remove_all(const MhLoader *loader, MhConn *conn, const GPtrArray *stand_ins, GError **error)
{
    for (guint i = stand_ins->len; i > 0; i--) {
        const MhObject *object = stand_ins->pdata[i - 1];
        gboolean is_removed =
            object->kind == MH_OBJECT_DATABASE
                ? remove_database(loader, conn, object, error)
                : mh_conn_run(conn, error, "DROP %s IF EXISTS %O", mh_object_kind_names[object->kind], object);
        if (!is_removed)
            return mh_fail_while(error, "cannot drop the stand-in for %s", object->label);
    }
    return TRUE;
}

/* Each database that may be one, followed by those that it holds. */
static GPtrArray *
find_leftovers(const MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) places = list_places(loader);
    g_autoptr(GPtrArray) found = mh_object_list_new();
    for (guint i = 0; i < places->len; i++) {
        MhObject *database = places->pdata[i];
        g_ptr_array_add(found, mh_object_ref(database));
        if (!find_in(conn, database->name, found, error))
            return NULL;
    }
    return g_steal_pointer(&found);
}

gboolean
mh_overlook_stand_ins(MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) found = find_leftovers(loader, mh_loader_conn(loader), error);
    for (guint i = 0; found != NULL && i < found->len; i++) {
        const MhObject *object = found->pdata[i];
        g_autofree char *key = mh_inspect_key(loader->server, object->kind, object->database, object->name);
        if (object->kind != MH_OBJECT_DATABASE)
            g_hash_table_remove(loader->existing, key);
    }
    return found != NULL;
}

static gboolean
remove_leftovers(const MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) found = find_leftovers(loader, conn, error);
    return found != NULL && remove_all(loader, conn, found, error);
}

gboolean
mh_remove_stand_ins(const MhLoader *loader, GError **error)
{
    return remove_leftovers(loader, mh_loader_conn(loader), error);
}

/* On a connection of its own, since the one at work may be the very thing that failed. */
static void
remove_anyhow(const MhLoader *loader)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhConn) conn = mh_conn_open(loader->server, MH_SESSION_CLEANUP, &failure);
    if (conn != NULL && loader->options->skip_binlog)
        mh_conn_run(conn, NULL, "SET sql_log_bin = 0");
    if (conn == NULL || !remove_leftovers(loader, conn, &failure))
        mh_log(loader->run->log, MH_LOG_WARNING, "stand-ins may be left on the target, until the load is run again: %s",
               failure->message);
}

static gboolean
make_stand_in(const MhLoader *loader, MhObject *used, const MhObject *user, MhStandInType type, GPtrArray *made,
              GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    /* Without the privilege to drop it, the server is left to refuse the object that lacks it. */
    if (mh_object_is_like_table(used) && !mh_grants_allow(loader->grants, "DROP", used->database, NULL))
        return TRUE;
    g_autoptr(GError) failure = NULL;
    if (!mh_conn_use(conn, used->database, &failure)) {
        if (!g_error_matches(failure, MH_SERVER_ERROR, MH_ER_BAD_DATABASE))
            return mh_propagate(&failure, error);
        if (!mh_conn_run(conn, error, "CREATE DATABASE %N COLLATE " MH_STAND_IN_COLLATION, used->database))
            return FALSE;
        g_ptr_array_add(made, mh_object_new(MH_OBJECT_DATABASE, used->database, used->database));
    }
    g_autofree char *definition = mh_stand_in_definition(used, user, type);
    if (!mh_conn_run(conn, error, "CREATE %s %s", mh_object_kind_names[used->kind], definition))
        return mh_fail_while(error, "cannot make a stand-in for %s", used->label);
    g_ptr_array_add(made, mh_object_ref(used));
    return TRUE;
}

static gboolean
make_stand_ins(const MhLoader *loader, const MhObject *user, MhStandInType type, GPtrArray *made, GError **error)
{
    g_autoptr(GPtrArray) used = mh_object_uses(user, ignores_case(loader));
    for (guint i = 0; i < used->len; i++) {
        MhPresence presence = MH_PRESENT;
        if (!mh_inspect_presence(mh_loader_conn(loader), used->pdata[i], &presence, error))
            return FALSE;
        if (presence == MH_ABSENT && !make_stand_in(loader, used->pdata[i], user, type, made, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_create_with_stand_ins(MhLoader *loader, const MhObject *object, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (MhStandInType type = MH_STAND_IN_NUMBERS; type <= MH_STAND_IN_TEXT; type++) {
        g_clear_error(&failure);
        g_autoptr(GPtrArray) made = mh_object_list_new();
        if (make_stand_ins(loader, object, type, made, &failure))
            mh_create_program(loader, object, &failure);
        if (failure != NULL && !mh_error_is_refusal(failure)) {
            remove_anyhow(loader);
            break;
        }
        g_autoptr(GError) obstruction = NULL;
        if (!remove_all(loader, mh_loader_conn(loader), made, &obstruction)) {
            remove_anyhow(loader);
            /* Not as a refusal, after which the load would go on. */
            return mh_error_is_refusal(obstruction) ? mh_fail(error, MH_ERROR_FAILED, "%s", obstruction->message)
                                                    : mh_propagate(&obstruction, error);
        }
        if (failure == NULL)
            break;
    }
    return mh_propagate(&failure, error);
}

gboolean
mh_create_broken_early(MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) broken = mh_list_broken(loader->catalog->objects, ignores_case(loader));
    for (guint i = 0; i < broken->len; i++) {
        const MhObject *object = broken->pdata[i];
        g_autoptr(GError) failure = NULL;
        if (!mh_loader_creates(loader, object) || mh_create_with_stand_ins(loader, object, &failure))
            continue;
        if (!mh_error_is_refusal(failure))
            return mh_propagate(&failure, error) || mh_fail_while(error, "cannot create %s", object->label);
        mh_log(loader->run->log, MH_LOG_DETAIL, "%s has to wait for the tables: %s", object->label, failure->message);
    }
    return TRUE;
}
