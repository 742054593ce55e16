/* Creates routines, views, triggers and events, each in the session in which it was first created. */
#include "loader.h"
#include "myhaul/inspect.h"

static gboolean
create_in_session(const MhLoader *loader, MhConn *conn, const MhObject *object, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mh_conn_run(conn, &failure,
                    "SET sql_mode = %S, time_zone = %S, character_set_client = %S, collation_connection = %S",
                    object->sql_mode != NULL ? object->sql_mode : MH_SQL_MODE,
                    object->time_zone != NULL ? object->time_zone : "+00:00", object->charset, object->collation))
        mh_run_ddl(loader, conn, object->definition, &failure);
    mh_conn_run(conn, failure == NULL ? &failure : NULL,
                "SET character_set_client = utf8mb4, character_set_connection = utf8mb4, time_zone = '+00:00',"
                " sql_mode = '" MH_SQL_MODE "'");
    return mh_pass_on(&failure, error);
}

static gboolean
set_collation(MhConn *conn, const char *database, const char *collation, GError **error)
{
    return mh_conn_run(conn, error, "ALTER DATABASE %N COLLATE %s", database, collation);
}

/* On a connection of its own, since the one at work may be the very thing that failed. */
static void
restore_collation_anyhow(const MhLoader *loader, const char *database, const char *collation)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhConn) conn = mh_conn_open(loader->server, MH_SESSION_CLEANUP, &failure);
    if (conn != NULL && loader->options->skip_binlog)
        mh_conn_run(conn, NULL, "SET sql_log_bin = 0");
    if (conn == NULL || !set_collation(conn, database, collation, &failure))
        mh_log(loader->run->log, MH_LOG_WARNING, "database %s may not have its collation %s back: %s", database,
               collation, failure->message);
}

/* A program takes its database's collation at its creation, and there is no other way to give it one. */
static gboolean
create_program(const MhLoader *loader, MhConn *conn, const MhObject *object, GError **error)
{
    g_autofree char *present = mh_conn_database_collation(conn, object->database, error);
    if (present == NULL)
        return FALSE;
    if (object->database_collation == NULL || mh_collation_equal(present, object->database_collation))
        return create_in_session(loader, conn, object, error);

    if (set_collation(conn, object->database, object->database_collation, error) &&
        create_in_session(loader, conn, object, error) && set_collation(conn, object->database, present, error))
        return TRUE;
    restore_collation_anyhow(loader, object->database, present);
    return FALSE;
}

static GPtrArray *
objects_of_kind(const MhLoader *loader, MhObjectKind kind)
{
    GPtrArray *objects = g_ptr_array_new();
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *object = loader->catalog->objects->pdata[i];
        if (object->kind == kind && object->definition != NULL)
            g_ptr_array_add(objects, object);
    }
    return objects;
}

static gboolean
report_refusal(MhLoader *loader, const MhObject *object, GError **failure, GError **error)
{
    const int unsafe_function = 1418;
    const int needs_super = 1419;
    if (!mh_error_is_refusal(*failure))
        return mh_pass_on(failure, error) || mh_fail_while(error, "cannot create %s", object->label);
    if ((*failure)->code == unsafe_function || (*failure)->code == needs_super)
        mh_fail_hint(failure, "SET GLOBAL log_bin_trust_function_creators = ON");
    if (object->broken) {
        mh_log(loader->run->log, MH_LOG_WARNING, "%s did not work on the source, and cannot be created: %s",
               object->label, (*failure)->message);
    } else {
        mh_log(loader->run->log, MH_LOG_ERROR, "cannot create %s: %s", object->label, (*failure)->message);
        atomic_fetch_add(&loader->refused_objects, 1);
    }
    return TRUE;
}

/* A view may need another, so each round tries all that are left, until one round gets no further. */
static gboolean
create_views(MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) left = objects_of_kind(loader, MH_OBJECT_VIEW);
    for (gboolean stuck = FALSE; left->len > 0;) {
        g_autoptr(GPtrArray) round = g_steal_pointer(&left);
        left = g_ptr_array_new();
        for (guint i = 0; i < round->len; i++) {
            MhObject *view = round->pdata[i];
            g_autoptr(GError) failure = NULL;
            if (create_program(loader, conn, view, &failure))
                continue;
            if (mh_error_is_refusal(failure) && !stuck)
                g_ptr_array_add(left, view);
            else if (!report_refusal(loader, view, &failure, error))
                return FALSE;
        }
        stuck = left->len == round->len;
    }
    return TRUE;
}

static gboolean
check_all_exist(const MhLoader *loader, MhConn *conn, GError **error)
{
    g_autoptr(GHashTable) present = mh_inspect_existing(conn, loader->catalog->objects, error);
    for (guint i = 0; present != NULL && i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        g_autofree char *key = mh_inspect_key(loader->server, object->kind, object->database, object->name);
        const MhObject *found = g_hash_table_lookup(present, key);
        if (object->definition == NULL || object->broken || (found != NULL && found->kind == object->kind))
            continue;
        if (object->kind != MH_OBJECT_EVENT)
            return mh_fail(error, MH_ERROR_FAILED, "%s is not on the target after its creation", object->label);
        mh_log(loader->run->log, MH_LOG_WARNING, "%s is past its time, so the target has dropped it", object->label);
    }
    return present != NULL;
}

gboolean
mh_create_programs(MhLoader *loader, MhConn *conn, GError **error)
{
    for (MhObjectKind kind = MH_OBJECT_PACKAGE; kind < MH_OBJECT_KINDS; kind++) {
        if (kind == MH_OBJECT_VIEW) {
            if (!create_views(loader, conn, error))
                return FALSE;
            continue;
        }
        g_autoptr(GPtrArray) objects = objects_of_kind(loader, kind);
        for (guint i = 0; i < objects->len; i++) {
            g_autoptr(GError) failure = NULL;
            if (!create_program(loader, conn, objects->pdata[i], &failure) &&
                !report_refusal(loader, objects->pdata[i], &failure, error))
                return FALSE;
        }
    }
    guint refused = atomic_load(&loader->refused_objects);
    if (refused > 0)
        return mh_fail(error, MH_ERROR_FAILED, "the tables are loaded, but not the objects named above (%u)", refused);
    return check_all_exist(loader, conn, error);
}
