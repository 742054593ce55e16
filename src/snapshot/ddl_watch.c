/* A snapshot does not cover names: after two tables swap theirs, it yields the other one's rows without an error. */
#include "myhaul/snapshot/ddl_watch.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/server/activity.h"
#include "myhaul/sql/lexer.h"

/* Every statement that can give a name to other rows counts here, as it begins. */
#define RENAME_COUNTERS "Com_rename_table,Com_alter_table"
#define UNUSUAL_NAMES "?"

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

/* InnoDB spells other characters in a code that differs from server to server. A partition's name follows a '#'. */
static char *
key_of(const char *path)
{
    g_autofree char *table = g_ascii_strdown(path, (gssize)strcspn(path, "#"));
    return mh_is_word(table, "_/") ? g_steal_pointer(&table) : g_strdup(UNUSUAL_NAMES);
}

/* The numbers by which InnoDB knows its tables, which stay with the rows through a RENAME. Needs PROCESS. */
static GHashTable *
read_table_ids(MhConn *conn, GError **error)
{
    gboolean has_dictionary = mh_server_variable(mh_conn_server(conn), "information_schema_stats_expiry") != NULL;
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "SELECT NAME, TABLE_ID FROM information_schema.%s ORDER BY 2",
                                             has_dictionary ? "INNODB_TABLES" : "INNODB_SYS_TABLES");
    if (rows == NULL)
        return NULL;
    GHashTable *ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    while (mh_result_next(rows)) {
        const char *name = mh_result_text(rows, 0);
        if (name == NULL || strstr(name, "/#sql") != NULL)
            continue;
        char *key = key_of(name);
        const char *earlier = g_hash_table_lookup(ids, key);
        g_autofree char *all = g_strconcat(earlier != NULL ? earlier : "", name, "=", mh_result_text(rows, 1), NULL);
        g_hash_table_insert(ids, key, g_compute_checksum_for_string(G_CHECKSUM_SHA1, all, -1));
    }
    return ids;
}

/* NULL for a table that is not InnoDB's. Tables with unusual names share one entry. */
static const char *
find_table_id(GHashTable *ids, const MhObject *table)
{
    if (g_strcmp0(table->engine, "InnoDB") != 0)
        return NULL;
    g_autofree char *path = g_strconcat(table->database, "/", table->name, NULL);
    g_autofree char *key =
        mh_is_word(table->database, "_") && mh_is_word(table->name, "_") ? key_of(path) : g_strdup(UNUSUAL_NAMES);
    return g_hash_table_lookup(ids, key);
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

MhDdlWatch *
mh_ddl_watch_new(MhConn *conn, const GPtrArray *objects, GError **error)
{
    g_autoptr(MhDdlWatch) self = g_new0(MhDdlWatch, 1);
    self->fingerprints = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&self->lock, NULL);
    if (!mh_activity_status(conn, RENAME_COUNTERS, &self->renames, error))
        return NULL;
    MH_FOREACH (MhObject, object, objects) {
        if (!await_pending_ddl(conn, object, error))
            return NULL;
        char *fingerprint = read_fingerprint(conn, object, error);
        if (fingerprint == NULL)
            return NULL;
        g_hash_table_insert(self->fingerprints, object, fingerprint);
    }
    g_autoptr(GError) failure = NULL;
    self->ids = read_table_ids(conn, &failure);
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
    self->later_ids = read_table_ids(conn, error);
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
    const char *id = self->ids != NULL ? find_table_id(self->ids, table) : NULL;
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
    return g_strcmp0(id, find_table_id(self->later_ids, table)) == 0 || mh_fail_for_ddl(error, table);
}
