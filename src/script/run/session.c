#include "session.h"

#include "changed_values.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

/* Those that the enum names are always shared, and the others once the script has set them. */
static const char *const shared_variables[] = {
    "character_set_client",
    "foreign_key_checks",
    "sql_mode",
    "time_zone",
    "collation_connection",
    "sql_log_bin",
    "system_versioning_insert_history",
    "check_constraint_checks",
    "explicit_defaults_for_timestamp",
    "innodb_strict_mode",
    "default_collation_for_utf8mb4",
    "character_set_collations",
    "old_mode",
    "restrict_fk_on_non_standard_key",
    "sql_require_primary_key",
    "max_heap_table_size",
    NULL,
};
enum {
    CHARSET,
    FOREIGN_KEY_CHECKS,
    SQL_MODE,
    TIME_ZONE,
    COLLATION
};
/* These change nothing about what a worker's statement does. */
static const char *const harmless_variables[] = {
    "autocommit",
    "unique_checks",
    "character_set_results",
    "character_set_connection",
    "max_statement_time",
    "wait_timeout",
    NULL,
};

const char *
mh_script_session_find_unshared(const MhScriptStatement *statement, const MhServer *server)
{
    if (statement->verb == MH_VERB_OTHER || statement->verb == MH_VERB_SERVER) {
        const MhLexer lexer = mh_script_lexer(statement);
        if (mh_lexer_sees(&lexer, "FLUSH") && mh_lexer_has_any(lexer, "LOCK EXPORT"))
            return "a read lock";
        return mh_lexer_sees(&lexer, "CREATE TEMPORARY | CREATE OR REPLACE TEMPORARY") ? "a temporary table" : NULL;
    }
    for (guint i = 0; statement->verb == MH_VERB_SET && i < statement->variables->len; i++) {
        const char *name = statement->variables->pdata[i];
        /* A variable that the server lacks stands in a comment for other servers, or is an error. */
        if (!mh_variable_hides_warnings(name) && mh_server_variable(server, name) != NULL &&
            mh_name_index(shared_variables, name) < 0 && mh_name_index(harmless_variables, name) < 0)
            return name;
    }
    return NULL;
}

void
mh_script_session_share(MhScriptSession *self, const char *variable)
{
    int index = mh_name_index(shared_variables, variable);
    self->shared |= index >= 0 ? 1U << index : 0;
}

gboolean
mh_script_session_read(MhScriptSession *self, MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GString) query = g_string_new(NULL);
    for (guint i = 0; shared_variables[i] != NULL; i++) {
        if (i <= COLLATION || self->shared & 1U << i) {
            mh_sql_append(query, i == 0 ? "SELECT @@%s" : ", @@%s", shared_variables[i]);
            g_ptr_array_add(names, (gpointer)shared_variables[i]);
        }
    }
    g_autoptr(MhResult) row = mh_conn_query(conn, error, "%s LIMIT 1", query->str);
    if (row == NULL)
        return FALSE;
    mh_result_next(row);
    /* Without these checks, MariaDB would lock an empty table for its first writer. */
    g_autoptr(GString) settings = g_string_new("SET unique_checks = 1");
    for (guint i = 0; i < names->len; i++) {
        const char *value = mh_result_text(row, i) != NULL ? mh_result_text(row, i) : "";
        gboolean is_number = *value != '\0' && value[strspn(value, G_CSET_DIGITS)] == '\0';
        mh_sql_append(settings, is_number ? ", %s = %s" : ", %s = %S", (const char *)names->pdata[i], value);
    }
    const char *checks = mh_result_text(row, FOREIGN_KEY_CHECKS);
    self->settings = g_intern_string(settings->str);
    self->sql_mode = g_intern_string(mh_result_text(row, SQL_MODE) != NULL ? mh_result_text(row, SQL_MODE) : "");
    self->charset = g_intern_string(mh_result_text(row, CHARSET));
    self->collation = g_intern_string(mh_result_text(row, COLLATION));
    self->time_zone = g_intern_string(mh_result_text(row, TIME_ZONE));
    self->checks_foreign_keys = g_strcmp0(checks, "0") != 0 && g_strcmp0(checks, "OFF") != 0;
    return TRUE;
}

MhScriptSession
mh_script_session_guess(const MhScriptStatement *statement, const char *database, const MhServer *server)
{
    const char *zone = statement->time_zone != NULL ? statement->time_zone : mh_server_variable(server, "time_zone");
    MhScriptSession self = { .sql_mode = statement->sql_mode != NULL ? statement->sql_mode : "",
                             .charset = statement->charset != NULL ? statement->charset : "utf8mb4",
                             .time_zone = g_intern_string(zone),
                             .database = g_intern_string(database),
                             .checks_foreign_keys = statement->checks_foreign_keys };
    g_autofree char *settings =
        mh_sql("SET sql_mode = %S, character_set_client = %S, time_zone = %S, foreign_key_checks = %U", self.sql_mode,
               self.charset, self.time_zone, (guint64)self.checks_foreign_keys);
    self.settings = g_intern_string(settings);
    return self;
}

MhScriptSession
mh_script_session_for_ddl(const MhScriptSession *self, const MhObject *table, gboolean checks_foreign_keys)
{
    g_autofree char *settings =
        g_strdup_printf("%s, character_set_client = utf8mb4, character_set_connection = utf8mb4, "
                        "sql_mode = '" MH_SQL_MODE "', foreign_key_checks = %d",
                        self->settings, checks_foreign_keys);
    return (MhScriptSession){ .settings = g_intern_string(settings), .database = g_intern_string(table->database) };
}

gboolean
mh_script_session_enter(MhScriptSession *self, MhConn *conn, const MhScriptSession *wanted, GError **error)
{
    if (self->settings != wanted->settings && !mh_conn_run(conn, error, "%s", wanted->settings))
        return FALSE;
    self->settings = wanted->settings;
    if (wanted->database == NULL || wanted->database == self->database)
        return TRUE;
    g_autofree char *use = mh_sql("USE %N", wanted->database);
    self->database = wanted->database;
    return mh_run_in_charset(conn, wanted->charset, use, error);
}

GString *
mh_encode_in_charset(const char *charset, const char *utf8, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (mh_charset_encode(charset, utf8, text))
        return g_steal_pointer(&text);
    mh_fail(error, MH_ERROR_FAILED, "the script's character set, %s, cannot spell %s", charset, utf8);
    return NULL;
}

gboolean
mh_run_in_charset(MhConn *conn, const char *charset, const char *utf8, GError **error)
{
    g_autoptr(GString) text = mh_encode_in_charset(charset, utf8, error);
    return text != NULL && mh_conn_run_text(conn, text, error);
}
