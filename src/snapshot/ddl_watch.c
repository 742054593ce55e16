/* A snapshot does not cover names: after two tables swap theirs, it yields the other one's rows without an error. */
#include "myhaul/snapshot/ddl_watch.h"

#include "mentions.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/server/activity.h"
#include "myhaul/server/connection/spread.h"
#include "myhaul/sql/lexer.h"
#include "table_ids.h"

/* Every statement that can give a name to other rows counts here, as it begins. */
#define RENAME_COUNTERS "Com_rename_table,Com_alter_table"
/* Writers wait meanwhile. */
#define LONGEST_CHECK_UNDER_LOCK (500 * G_TIME_SPAN_MILLISECOND)

struct MhDdlWatch {
    guint64 renames;
    gboolean had_pending; /* a statement that `renames` includes was still running */
    MhTableIds *ids;      /* NULL without the PROCESS privilege */

    pthread_mutex_t lock;
    GHashTable *fingerprints; /* MhObject to text; complete before the first check */
    /* While the counters stand at `later_renames`, `later_ids` is up to date for all tables but those in `pending`. */
    MhTableIds *later_ids;
    guint64 later_renames;
    MhMentions *pending;
};

GQuark
mh_schema_error_quark(void)
{
    return g_quark_from_static_string("myhaul-schema-error");
}

gboolean
mh_fail_for_ddl(GError **error, const MhObject *object)
{
    g_set_error(error, MH_SCHEMA_ERROR, 0, "the schema changed during the dump: DDL touched %s", object->label);
    return FALSE;
}

static void
append_definition(GString *fingerprint, const MhObject *object, MhValue text)
{
    if (object->kind != MH_OBJECT_TABLE || text.data == NULL) {
        mh_hex_append(fingerprint, text.data, text.length);
        return;
    }
    for (MhLexer lexer = mh_lexer_start(text.data, text.length, NULL); !mh_lexer_at_end(&lexer);
         mh_lexer_advance(&lexer))
        if (!mh_lexer_accept(&lexer, "AUTO_INCREMENT ="))
            mh_hex_append(fingerprint, lexer.token.text, lexer.token.length);
}

/* Text that changes when the object's definition does, and not when its rows do. */
static char *
compute_fingerprint(MhConn *conn, const MhObject *object, GError **error)
{
    if (object->kind == MH_OBJECT_VIEW && !mh_conn_use(conn, object->database, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) row =
        mh_conn_query(conn, &failure, "SHOW CREATE %s %O", mh_object_kind_names[object->kind], object);
    /* MySQL does not print a view that uses a database which is gone. */
    if (object->kind == MH_OBJECT_VIEW && g_error_matches(failure, MH_SERVER_ERROR, MH_ER_BAD_DATABASE))
        return g_strdup(failure->message);
    if (!mh_propagate(&failure, error))
        return NULL;
    mh_result_next(row);
    g_autoptr(GString) fingerprint = g_string_new(NULL);
    for (guint column = 1; column <= 3; column++)
        append_definition(fingerprint, object, mh_result_value(row, column));

    /* A column that was dropped and added again leaves the same definition, but in a new file. */
    if (mh_object_is_transactional(object) && mh_server_is_mariadb(mh_conn_server(conn))) {
        g_autofree char *created = mh_conn_query_text(
            conn, error,
            "SELECT CREATE_TIME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S",
            object->database, object->name);
        if (created == NULL)
            return NULL;
        g_string_append(fingerprint, created);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, fingerprint->str, (gssize)fingerprint->len);
}

/* An object that cannot be shown has a fingerprint too. Reading its definition will say what is wrong. */
static char *
read_fingerprint(MhConn *conn, const MhObject *object, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *fingerprint = compute_fingerprint(conn, object, &failure);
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

static MhDdlWatch *
start_watch(MhConn *conn, GError **error)
{
    g_autoptr(MhDdlWatch) self = g_new0(MhDdlWatch, 1);
    self->fingerprints = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&self->lock, NULL);
    return mh_activity_status(conn, RENAME_COUNTERS, &self->renames, error) ? g_steal_pointer(&self) : NULL;
}

gboolean
mh_ddl_watch_note(MhDdlWatch *self, MhConn *conn, const MhObject *object, GError **error)
{
    char *fingerprint = read_fingerprint(conn, object, error);
    if (fingerprint == NULL)
        return FALSE;
    MH_LOCK_SCOPE(&self->lock);
    g_hash_table_insert(self->fingerprints, (gpointer)object, fingerprint);
    return TRUE;
}

static gboolean
note_ids(MhDdlWatch *self, MhConn *conn, const GPtrArray *objects, GError **error)
{
    g_autoptr(GError) failure = NULL;
    self->ids = mh_table_ids_read(conn, objects, &failure);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

static gboolean
note_when_settled(MhConn *conn, gpointer object, gpointer self, GError **error)
{
    if (!await_pending_ddl(conn, object, error))
        return FALSE;
    return mh_ddl_watch_note(self, conn, object, error);
}

MhDdlWatch *
mh_ddl_watch_new(MhConn *conn, const GPtrArray *helpers, const GPtrArray *objects, GError **error)
{
    g_autoptr(MhDdlWatch) self = start_watch(conn, error);
    if (self == NULL || !mh_conn_spread(conn, helpers, objects, note_when_settled, self, error))
        return NULL;
    return note_ids(self, conn, objects, error) ? g_steal_pointer(&self) : NULL;
}

/* The MhStatements that will change ids without moving the counters again. */
static GPtrArray *
list_running_renames(MhConn *conn, GError **error)
{
    GPtrArray *running = mh_activity_statements(conn, error);
    for (guint i = running != NULL ? running->len : 0; i > 0; i--) {
        const MhStatement *statement = running->pdata[i - 1];
        if (!mh_lexer_has_any(mh_lexer_start_string(statement->text), "RENAME ALTER"))
            g_ptr_array_remove_index_fast(running, i - 1);
    }
    return running;
}

MhDdlWatch *
mh_ddl_watch_new_under_lock(MhConn *conn, const GPtrArray *objects, GError **error)
{
    g_autoptr(MhDdlWatch) self = start_watch(conn, error);
    if (self == NULL)
        return NULL;
    g_autoptr(GPtrArray) running = list_running_renames(conn, error);
    if (running == NULL)
        return NULL;
    self->had_pending = running->len > 0;
    return note_ids(self, conn, objects, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_ddl_watch_free(MhDdlWatch *self)
{
    g_hash_table_unref(self->fingerprints);
    g_clear_pointer(&self->ids, mh_table_ids_free);
    g_clear_pointer(&self->later_ids, mh_table_ids_free);
    g_clear_pointer(&self->pending, mh_mentions_free);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

gboolean
mh_ddl_watch_check_definition(MhDdlWatch *self, MhConn *conn, const MhObject *object, GError **error)
{
    g_autofree char *fingerprint = read_fingerprint(conn, object, error);
    return fingerprint != NULL && (g_strcmp0(fingerprint, g_hash_table_lookup(self->fingerprints, object)) == 0 ||
                                   mh_fail_for_ddl(error, object));
}

static MhTableIds *
read_ids_again(const MhDdlWatch *self, MhConn *conn, gboolean is_urgent, GError **error)
{
    g_autoptr(GError) failure = NULL;
    MhTableIds *ids = mh_table_ids_read_again(self->ids, conn, is_urgent, &failure);
    if (ids == NULL && mh_error_is_contention(failure))
        g_set_error(error, MH_SCHEMA_ERROR, 0, "DDL on some table keeps the dump from checking its own: %s",
                    failure->message);
    else
        mh_propagate(&failure, error);
    return ids;
}

static gboolean
refresh_ids(MhDdlWatch *self, MhConn *conn, guint64 renames, GError **error)
{
    g_clear_pointer(&self->later_ids, mh_table_ids_free);
    g_autoptr(GPtrArray) running = list_running_renames(conn, error);
    if (running == NULL)
        return FALSE;
    g_clear_pointer(&self->pending, mh_mentions_free);
    self->pending = mh_mentions_new();
    MH_FOREACH (const MhStatement, statement, running)
        mh_mentions_add(self->pending, statement->text, statement->database);
    self->later_renames = renames;
    self->later_ids = read_ids_again(self, conn, FALSE, error);
    return self->later_ids != NULL;
}

static gboolean
check_id(MhDdlWatch *self, MhConn *conn, const MhObject *table, guint64 renames, GError **error)
{
    const char *id = self->ids != NULL ? mh_table_ids_find(self->ids, table) : NULL;
    if (id == NULL) {
        g_set_error(error, MH_SCHEMA_ERROR, 0,
                    "the schema changed during the dump: RENAME or ALTER TABLE ran, and may have put other rows under "
                    "the name of %s. With the PROCESS privilege, myhaul can tell for InnoDB tables",
                    table->label);
        return FALSE;
    }
    MH_LOCK_SCOPE(&self->lock);
    gboolean is_stale =
        self->later_ids == NULL || renames != self->later_renames || mh_mentions_have(self->pending, table);
    if (is_stale && !refresh_ids(self, conn, renames, error))
        return FALSE;
    return g_strcmp0(id, mh_table_ids_find(self->later_ids, table)) == 0 || mh_fail_for_ddl(error, table);
}

gboolean
mh_ddl_watch_check_table(MhDdlWatch *self, MhConn *conn, const MhObject *table, GError **error)
{
    guint64 renames = 0;
    if (!mh_ddl_watch_check_definition(self, conn, table, error))
        return FALSE;
    if (!mh_activity_status(conn, RENAME_COUNTERS, &renames, error))
        return FALSE;
    return (renames == self->renames && !self->had_pending) || check_id(self, conn, table, renames, error);
}

static gboolean
fail_for_early_ddl(GError **error)
{
    g_set_error(error, MH_SCHEMA_ERROR, 0, "RENAME or ALTER TABLE ran while the snapshot was being taken");
    return FALSE;
}

static gboolean
check_locked_tables(MhDdlWatch *self, MhConn *conn, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + LONGEST_CHECK_UNDER_LOCK;
    g_autoptr(MhTableIds) ids = read_ids_again(self, conn, TRUE, error);
    if (ids == NULL)
        return FALSE;
    g_autoptr(GList) objects = g_hash_table_get_keys(self->fingerprints);
    for (const GList *item = objects; item != NULL; item = item->next) {
        const MhObject *table = item->data;
        if (table->kind != MH_OBJECT_TABLE)
            continue;
        if (g_get_monotonic_time() > deadline)
            return fail_for_early_ddl(error);
        if (g_strcmp0(mh_table_ids_find(self->ids, table), mh_table_ids_find(ids, table)) != 0)
            return mh_fail_for_ddl(error, table);
        if (!mh_ddl_watch_check_definition(self, conn, table, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_ddl_watch_check_start(MhDdlWatch *self, MhConn *conn, gboolean is_locked, GError **error)
{
    guint64 renames = 0;
    if (!mh_activity_status(conn, RENAME_COUNTERS, &renames, error))
        return FALSE;
    if (renames == self->renames)
        return TRUE;
    if (!is_locked || self->ids == NULL)
        return fail_for_early_ddl(error);
    return check_locked_tables(self, conn, error);
}

gboolean
mh_ddl_watch_excludes_undone_swap(const MhDdlWatch *self, MhConn *conn, gboolean *excludes, GError **error)
{
    guint64 renames = 0;
    if (!mh_activity_status(conn, RENAME_COUNTERS, &renames, error))
        return FALSE;
    *excludes = !self->had_pending && renames - self->renames < 2;
    return TRUE;
}
