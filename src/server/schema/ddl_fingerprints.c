#include "myhaul/server/ddl_fingerprints.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/lexer.h"

#define UNUSUAL_NAMES "?"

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

char *
mh_inspect_fingerprint(MhConn *conn, const MhObject *object, GError **error)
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

GHashTable *
mh_inspect_table_ids(MhConn *conn, GError **error)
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

const char *
mh_table_ids_find(GHashTable *ids, const MhObject *table)
{
    if (g_strcmp0(table->engine, "InnoDB") != 0)
        return NULL;
    g_autofree char *path = g_strconcat(table->database, "/", table->name, NULL);
    g_autofree char *key =
        mh_is_word(table->database, "_") && mh_is_word(table->name, "_") ? key_of(path) : g_strdup(UNUSUAL_NAMES);
    return g_hash_table_lookup(ids, key);
}
