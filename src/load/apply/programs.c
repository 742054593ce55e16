/* Creates routines, views, triggers and events, each in the session in which it was first created. */
#include "load/objects.h"
#include "myhaul/server/errors.h"
#include "myhaul/server/listing.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/uses.h"

/* Before MySQL 8, and in MariaDB, routines and events are rows of the database mysql. */
static gboolean
may_have_come_as_row(const MhLoader *loader, const MhObject *object)
{
    g_autofree char *key =
        mh_inspect_key(loader->server, MH_OBJECT_TABLE, "mysql", object->kind == MH_OBJECT_EVENT ? "event" : "proc");
    return object->kind != MH_OBJECT_VIEW && object->kind != MH_OBJECT_TRIGGER &&
           g_hash_table_contains(loader->incoming, key);
}

static gboolean
create_in_session(MhLoader *loader, const MhObject *object, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    g_autoptr(GError) failure = NULL;
    if (may_have_come_as_row(loader, object) && !mh_drop_object(loader, object, error))
        return FALSE;
    if (mh_conn_set_context(conn, object, &failure) && mh_run_ddl(loader->run, conn, object->definition, &failure))
        atomic_fetch_add(&loader->steps, 1);
    mh_conn_set_context(conn, NULL, failure == NULL ? &failure : NULL);
    return mh_propagate(&failure, error);
}

static gboolean
set_collation(MhConn *conn, const char *database, const char *collation, GError **error)
{
    return mh_conn_run(conn, error, "ALTER DATABASE %N COLLATE %N", database, collation);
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

gboolean
mh_restore_collations(const MhLoader *loader, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *database = loader->catalog->objects->pdata[i];
        for (guint k = 0; database->kind == MH_OBJECT_DATABASE && k <= loader->abandoned->len; k++) {
            const MhJournal *journal = k < loader->abandoned->len ? loader->abandoned->pdata[k] : loader->journal;
            const MhEntry *entry = mh_journal_find(journal, MH_STEP_COLLATION, database->name, NULL);
            if (entry != NULL && entry->note != NULL && mh_loader_existing(loader, database) != NULL &&
                (!set_collation(conn, database->name, entry->note, error) ||
                 !mh_journal_forget(journal, conn, MH_STEP_COLLATION, database->name, error)))
                return FALSE;
        }
    }
    return TRUE;
}

/* A program takes its database's collation at its creation, and there is no other way to give it one. */
gboolean
mh_create_program(MhLoader *loader, const MhObject *object, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    g_autofree char *present = mh_conn_database_collation(conn, object->database, error);
    if (present == NULL)
        return FALSE;
    if (object->database_collation == NULL || mh_collation_equal(present, object->database_collation))
        return create_in_session(loader, object, error);

    if (!mh_journal_add(loader->journal, conn, &(MhEntry){ MH_STEP_COLLATION, object->database, .note = present },
                        error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean was_switched = set_collation(conn, object->database, object->database_collation, &failure);
    if (was_switched)
        create_in_session(loader, object, &failure);
    GError **first = failure == NULL ? &failure : NULL;
    if ((was_switched || !mh_error_is_refusal(failure)) && !set_collation(conn, object->database, present, first))
        restore_collation_anyhow(loader, object->database, present);
    else
        mh_journal_forget(loader->journal, conn, MH_STEP_COLLATION, object->database, first);
    return mh_propagate(&failure, error);
}

/* Those that are still to be created. `present` is NULL unless an earlier attempt may have created some. */
static GPtrArray *
objects_of_kind(const MhLoader *loader, MhObjectKind kind, GHashTable *present)
{
    GPtrArray *objects = g_ptr_array_new();
    if (kind == MH_OBJECT_TRIGGER)
        g_ptr_array_extend(objects, loader->aside, NULL, NULL);
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        MhObject *object = loader->catalog->objects->pdata[i];
        if (object->kind != kind || object->broken || !mh_loader_creates(loader, object))
            continue;
        g_autofree char *key = mh_inspect_key(loader->server, kind, object->database, object->name);
        if (present == NULL || !g_hash_table_contains(present, key))
            g_ptr_array_add(objects, object);
    }
    return objects;
}

static gboolean
report_refusal(MhLoader *loader, const MhObject *object, GError **failure, GError **error)
{
    if (!mh_error_is_refusal(*failure))
        return mh_propagate(failure, error) || mh_fail_while(error, "cannot create %s", object->label);
    mh_log(loader->run->log, MH_LOG_ERROR, "cannot create %s: %s", object->label, (*failure)->message);
    atomic_fetch_add(&loader->refused_objects, 1);
    return TRUE;
}

/* A view may need another, or a grant, so each round tries all that are left, until one round gets no further. */
static gboolean
create_views(MhLoader *loader, const GPtrArray *views, MhAccountLoad *accounts, GError **error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_copy((GPtrArray *)views, NULL, NULL);
    for (gboolean stuck = FALSE; left->len > 0;) {
        g_autoptr(GPtrArray) round = g_steal_pointer(&left);
        left = g_ptr_array_new();
        if (!mh_account_load_grant(accounts, error))
            return FALSE;
        for (guint i = 0; i < round->len; i++) {
            MhObject *view = round->pdata[i];
            g_autoptr(GError) failure = NULL;
            if (mh_create_program(loader, view, &failure))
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
create_each(MhLoader *loader, const GPtrArray *objects, GError **error)
{
    for (guint i = 0; i < objects->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (!mh_create_program(loader, objects->pdata[i], &failure) &&
            !report_refusal(loader, objects->pdata[i], &failure, error))
            return FALSE;
    }
    return TRUE;
}

/* Those that could not be created before the tables, as one that needs a real table's partitions. */
static gboolean
create_broken_late(MhLoader *loader, GError **error)
{
    g_autoptr(GPtrArray) broken = mh_list_broken(loader->catalog->objects, loader->catalog->origin.ignores_case);
    g_autoptr(GHashTable) present =
        broken->len > 0 ? mh_inspect_existing(mh_loader_conn(loader), loader->catalog->objects, error) : NULL;
    if (broken->len > 0 && present == NULL)
        return FALSE;
    for (guint i = 0; i < broken->len; i++) {
        const MhObject *object = broken->pdata[i];
        if (!mh_loader_creates(loader, object))
            continue;
        g_autofree char *key = mh_inspect_key(loader->server, object->kind, object->database, object->name);
        g_autoptr(GError) failure = NULL;
        if (!g_hash_table_contains(present, key) && !mh_create_with_stand_ins(loader, object, &failure) &&
            !report_refusal(loader, object, &failure, error))
            return FALSE;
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
        if (!mh_loader_creates(loader, object) || (found != NULL && found->kind == object->kind))
            continue;
        if (object->kind != MH_OBJECT_EVENT)
            return mh_fail(error, MH_ERROR_FAILED, "%s is not on the target after its creation", object->label);
        mh_log(loader->run->log, MH_LOG_WARNING, "%s is past its time, so the target has dropped it", object->label);
    }
    return present != NULL;
}

gboolean
mh_create_programs(MhLoader *loader, GError **error)
{
    MhConn *conn = mh_loader_conn(loader);
    if (!mh_restore_histograms(loader, error))
        return FALSE;
    g_autoptr(GHashTable) present =
        loader->is_cleared ? mh_inspect_existing(conn, loader->catalog->objects, error) : NULL;
    g_autoptr(MhAccountLoad) accounts =
        present != NULL || !loader->is_cleared ? mh_account_load_new(loader, error) : NULL;
    if (accounts == NULL)
        return FALSE;
    for (MhObjectKind kind = MH_OBJECT_LIBRARY; kind < MH_OBJECT_KINDS; kind++) {
        g_autoptr(GPtrArray) objects = objects_of_kind(loader, kind, present);
        guint refused_before = atomic_load(&loader->refused_objects);
        /* An event may run at once, with its definer's privileges. */
        if ((kind == MH_OBJECT_EVENT && !mh_account_load_finish(accounts, error)) ||
            !(kind == MH_OBJECT_VIEW ? create_views(loader, objects, accounts, error)
                                     : create_each(loader, objects, error)))
            return FALSE;
        if (kind == MH_OBJECT_VIEW && !create_broken_late(loader, error))
            return FALSE;
        if (kind == MH_OBJECT_TRIGGER && atomic_load(&loader->refused_objects) == refused_before)
            loader->restore->result.triggers_aside = 0;
    }
    guint refused = atomic_load(&loader->refused_objects);
    if (refused > 0)
        return mh_fail(error, MH_ERROR_FAILED, "the tables are loaded, but not the objects named above (%u)", refused);
    return check_all_exist(loader, conn, error);
}
