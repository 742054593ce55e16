/* A snapshot does not cover names: after two tables swap theirs, it yields the other one's rows without an error. */
#include "myhaul/snapshot/ddl_watch.h"

#include "myhaul/base/mutex.h"
#include "myhaul/server/activity.h"
#include "myhaul/server/ddl_fingerprints.h"
#include "myhaul/sql/lexer.h"

/* Every statement that can give a name to other rows counts here, as it begins. */
#define RENAME_COUNTERS "Com_rename_table,Com_alter_table"

struct MhDdlWatch {
    GHashTable *fingerprints; /* MhObject to text */
    guint64 renames;
    GHashTable *ids; /* NULL without the PROCESS privilege */

    pthread_mutex_t lock;
    GHashTable *later_ids;
    guint64 later_renames; /* while the counters stand here, `later_ids` is up to date */
};

/* clang-format off */
G_DEFINE_QUARK(myhaul-schema-error, mh_schema_error)
/* clang-format on */

gboolean
mh_fail_for_ddl(GError **error, const MhObject *object)
{
    g_set_error(error, MH_SCHEMA_ERROR, 0,
                "the schema changed during the dump: DDL touched %s. Run the dump again, when no DDL runs",
                object->label);
    return FALSE;
}

/* An object that cannot be shown has a fingerprint too. Reading its definition will say what is wrong. */
static char *
read_fingerprint(MhConn *conn, const MhObject *object, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *fingerprint = mh_inspect_fingerprint(conn, object, &failure);
    if (fingerprint == NULL && mh_error_is_refusal(failure) && !mh_error_is_contention(failure))
        return g_strdup("");
    return mh_propagate(&failure, error) ? fingerprint : NULL;
}

/* DDL that was counted before we looked may still wait for its table. This queues behind it. */
static gboolean
await_pending_ddl(MhConn *conn, const MhObject *table, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!table->has_rows || !mh_object_is_transactional(table) ||
        mh_conn_run(conn, &failure, "SELECT 1 FROM %O LIMIT 0", table))
        return TRUE;
    if (mh_error_is_contention(failure))
        return mh_fail(error, MH_ERROR_BUSY, "another session keeps %s locked. Try later, or raise --lock-timeout",
                       table->label);
    return mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

MhDdlWatch *
mh_ddl_watch_new(MhConn *conn, const GPtrArray *objects, GError **error)
{
    g_autoptr(MhDdlWatch) self = g_new0(MhDdlWatch, 1);
    self->fingerprints = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&self->lock, NULL);
    if (!mh_activity_status(conn, RENAME_COUNTERS, &self->renames, error))
        return NULL;
    for (guint i = 0; i < objects->len; i++) {
        MhObject *object = objects->pdata[i];
        if (!await_pending_ddl(conn, object, error))
            return NULL;
        char *fingerprint = read_fingerprint(conn, object, error);
        if (fingerprint == NULL)
            return NULL;
        g_hash_table_insert(self->fingerprints, object, fingerprint);
    }
    g_autoptr(GError) failure = NULL;
    self->ids = mh_inspect_table_ids(conn, &failure);
    if (failure != NULL && mh_error_is_refusal(failure))
        g_clear_error(&failure);
    return mh_propagate(&failure, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_ddl_watch_free(MhDdlWatch *self)
{
    g_hash_table_unref(self->fingerprints);
    g_clear_pointer(&self->ids, g_hash_table_unref);
    g_clear_pointer(&self->later_ids, g_hash_table_unref);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

gboolean
mh_ddl_watch_check_start(const MhDdlWatch *self, MhConn *conn, GError **error)
{
    guint64 renames = 0;
    if (!mh_activity_status(conn, RENAME_COUNTERS, &renames, error))
        return FALSE;
    if (renames != self->renames)
        g_set_error(
            error, MH_SCHEMA_ERROR, 0,
            "RENAME or ALTER TABLE ran while the snapshot was being taken. Run the dump again, when no DDL runs");
    return renames == self->renames;
}

gboolean
mh_ddl_watch_check_definition(MhDdlWatch *self, MhConn *conn, const MhObject *object, GError **error)
{
    g_autofree char *fingerprint = read_fingerprint(conn, object, error);
    return fingerprint != NULL && (strcmp(fingerprint, g_hash_table_lookup(self->fingerprints, object)) == 0 ||
                                   mh_fail_for_ddl(error, object));
}

static gboolean
may_rename(const MhStatement *statement)
{
    return mh_lexer_has_any(mh_lexer_start_string(statement->text), "RENAME ALTER");
}

/* A statement that is still running will change the ids without moving the counters again. */
static gboolean
refresh_ids(MhDdlWatch *self, MhConn *conn, guint64 renames, GError **error)
{
    g_autoptr(GPtrArray) running = mh_activity_statements(conn, error);
    if (running == NULL)
        return FALSE;
    g_clear_pointer(&self->later_ids, g_hash_table_unref);
    self->later_ids = mh_inspect_table_ids(conn, error);
    self->later_renames = self->later_ids != NULL ? renames : 0;
    for (guint i = 0; i < running->len; i++)
        if (may_rename(running->pdata[i]))
            self->later_renames = 0;
    return self->later_ids != NULL;
}

gboolean
mh_ddl_watch_check_table(MhDdlWatch *self, MhConn *conn, const MhObject *table, GError **error)
{
    guint64 renames = 0;
    if (!mh_ddl_watch_check_definition(self, conn, table, error))
        return FALSE;
    if (!mh_activity_status(conn, RENAME_COUNTERS, &renames, error))
        return FALSE;
    if (renames == self->renames)
        return TRUE;
    const char *id = self->ids != NULL ? mh_table_ids_find(self->ids, table) : NULL;
    if (id == NULL) {
        g_set_error(error, MH_SCHEMA_ERROR, 0,
                    "the schema changed during the dump: RENAME or ALTER TABLE ran, and may have put other rows under "
                    "the name of %s. With the PROCESS privilege, myhaul can tell for InnoDB tables. Run the dump again",
                    table->label);
        return FALSE;
    }
    MH_LOCK_SCOPE(&self->lock);
    if ((self->later_ids == NULL || renames != self->later_renames) && !refresh_ids(self, conn, renames, error))
        return FALSE;
    return g_strcmp0(id, mh_table_ids_find(self->later_ids, table)) == 0 || mh_fail_for_ddl(error, table);
}
