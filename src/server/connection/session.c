#include "myhaul/server/connection/session.h"

#include "internal.h"
#include "myhaul/sql/definition/creation.h"
#include "myhaul/sql/quote.h"

#define NOT_SCRIPT (MH_SESSION_READ | MH_SESSION_WRITE | MH_SESSION_CLEANUP)
#define ALWAYS (NOT_SCRIPT | MH_SESSION_SCRIPT)
#define WIDE_BUFFER ((guint64)128 * 1024)
#define NO_LIMIT "18446744073709551615"
#define LONGEST_TIMEOUT "2147483"
/* Half as many indexes as threads are built at a time, or four. Together they take half as much as the buffer pool, at
 * most. A larger buffer is slower to sort, since it outgrows the processor's caches. */
#define FEWEST_DDL_BUFFERS_PER_POOL 8
#define LARGEST_DDL_BUFFER ((guint64)16 * 1024 * 1024)

/* A variable that the server lacks is left out. */
static const struct {
    const char *name;
    const char *value;
    guint kinds;
    enum {
        REQUIRED,
        IF_ALLOWED
    } need;
} settings[] = {
    { "time_zone", "'+00:00'", NOT_SCRIPT, REQUIRED },
    { "sql_mode", "DEFAULT", MH_SESSION_SCRIPT, REQUIRED },
    { "autocommit", "ON", ALWAYS, REQUIRED },
    { "completion_type", "NO_CHAIN", ALWAYS, REQUIRED },
    { "sql_quote_show_create", "ON", ALWAYS, REQUIRED },
    { "sql_auto_is_null", "OFF", ALWAYS, REQUIRED },
    { "sql_buffer_result", "OFF", ALWAYS, REQUIRED },
    { "sql_notes", "ON", ALWAYS, REQUIRED },
    { "max_error_count", "64", ALWAYS, IF_ALLOWED },
    { "sql_select_limit", NO_LIMIT, ALWAYS, REQUIRED },
    { "max_join_size", NO_LIMIT, ALWAYS, REQUIRED },
    { "sql_big_selects", "ON", ALWAYS, REQUIRED },
    { "max_execution_time", "0", ALWAYS, REQUIRED },
    { "max_statement_time", "0.000000", ALWAYS, REQUIRED },
    { "wait_timeout", LONGEST_TIMEOUT, ALWAYS, REQUIRED },
    { "net_write_timeout", LONGEST_TIMEOUT, ALWAYS, REQUIRED },
    { "idle_transaction_timeout", "0", ALWAYS, REQUIRED },
    { "idle_readonly_transaction_timeout", "0", ALWAYS, REQUIRED },
    { "idle_write_transaction_timeout", "0", ALWAYS, REQUIRED },
    { "show_gipk_in_create_table_and_information_schema", "ON", ALWAYS, REQUIRED },
    { "show_create_table_skip_secondary_engine", "OFF", NOT_SCRIPT, REQUIRED },
    { "show_create_table_verbosity", "OFF", NOT_SCRIPT, REQUIRED },
    { "sql_safe_updates", "OFF", NOT_SCRIPT, REQUIRED },
    { "sql_if_exists", "OFF", NOT_SCRIPT, REQUIRED },
    { "information_schema_stats_expiry", "0", MH_SESSION_READ, REQUIRED },
    { "query_cache_type", "OFF", MH_SESSION_READ, IF_ALLOWED },
    { "sql_notes", "OFF", MH_SESSION_READ, REQUIRED },
    { "system_versioning_asof", "DEFAULT", MH_SESSION_READ, IF_ALLOWED },
    /* With these, a snapshot would wait for the applier that the dump's own lock holds up. */
    { "wsrep_sync_wait", "0", MH_SESSION_READ, IF_ALLOWED },
    { "group_replication_consistency", "EVENTUAL", MH_SESSION_READ, IF_ALLOWED },
    /* Otherwise DDL stays on one node of a Galera cluster. */
    { "wsrep_osu_method", "TOI", ALWAYS, IF_ALLOWED },
    { "foreign_key_checks", "OFF", MH_SESSION_WRITE, REQUIRED },
    /* With these off too, MariaDB would lock an empty table for its first writer. */
    { "unique_checks", "ON", MH_SESSION_WRITE, REQUIRED },
    { "system_versioning_insert_history", "ON", MH_SESSION_WRITE, IF_ALLOWED },
    /* The source held these definitions, so the target is to take them as they are. */
    { "explicit_defaults_for_timestamp", "ON", MH_SESSION_WRITE, IF_ALLOWED },
    { "max_heap_table_size", "1099511627776", MH_SESSION_WRITE, IF_ALLOWED },
    { "alter_algorithm", "'DEFAULT'", MH_SESSION_WRITE, IF_ALLOWED },
    { "sql_require_primary_key", "OFF", MH_SESSION_WRITE, IF_ALLOWED },
    { "innodb_strict_mode", "OFF", MH_SESSION_WRITE, IF_ALLOWED },
    { "sql_generate_invisible_primary_key", "OFF", MH_SESSION_WRITE, IF_ALLOWED },
    { "innodb_compression_default", "OFF", MH_SESSION_WRITE, IF_ALLOWED },
    { "mhnsw_default_m", "6", MH_SESSION_WRITE, IF_ALLOWED },
    { "mhnsw_default_distance", "euclidean", MH_SESSION_WRITE, IF_ALLOWED },
    { "old_mode", "'UTF8_IS_UTF8MB3'", MH_SESSION_WRITE, IF_ALLOWED },
    { "restrict_fk_on_non_standard_key", "OFF", MH_SESSION_WRITE, IF_ALLOWED },
};

static gboolean
apply_settings(MhConn *conn, MhSessionKind kind, GError **error)
{
    guint64 timeout = conn->server->options->timeout;
    g_autoptr(GString) statement = g_string_new(NULL);
    /* Both convert nothing, but with "binary", MySQL compares two names of character sets for each value. */
    mh_sql_append(statement, "SET character_set_results = %s, lock_wait_timeout = %U, net_read_timeout = %U",
                  kind == MH_SESSION_SCRIPT ? "binary" : "NULL", timeout, timeout);
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *present = mh_server_variable(conn->server, settings[i].name);
        if ((settings[i].kinds & kind) == 0 || present == NULL)
            continue;
        if (settings[i].need == REQUIRED) {
            mh_sql_append(statement, ", %s = %s", settings[i].name, settings[i].value);
        } else if (strcmp(present, settings[i].value) != 0) {
            g_autoptr(MhResult) result =
                mh_conn_query_unless_refused(conn, error, "SET SESSION %s = %s", settings[i].name, settings[i].value);
            if (result == NULL)
                return FALSE;
        }
    }
    return mh_conn_run_text(conn, statement, error);
}

gboolean
mh_conn_reread_variable(MhConn *self, const char *name, GError **error)
{
    g_autoptr(MhResult) row = mh_conn_query(self, error, "SHOW GLOBAL VARIABLES LIKE %S", name);
    if (row != NULL && mh_result_next(row))
        g_hash_table_insert(self->server->variables, g_strdup(name), g_strdup(mh_result_text(row, 1)));
    return row != NULL;
}

gboolean
mh_conn_keep_time_zone(MhConn *self, GError **error)
{
    self->keeps_time_zone = TRUE;
    return mh_conn_run(self, error, "SET time_zone = @@global.time_zone");
}

gboolean
mh_session_prepare(MhConn *conn, MhSessionKind kind, GError **error)
{
    /* The server may have ignored the character set of the handshake. */
    if (!mh_conn_run(conn, error, "SET NAMES utf8mb4, sql_mode = '" MH_SQL_MODE "'"))
        return FALSE;
    if (!apply_settings(conn, kind, error))
        return FALSE;
    if (!mh_conn_run(conn, error, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        return FALSE;
    const GPtrArray *users_settings = conn->server->options->session_settings;
    for (guint i = 0; users_settings != NULL && i < users_settings->len; i++)
        if (!mh_conn_run(conn, error, "%s", users_settings->pdata[i]))
            return mh_fail_while(error, "%s", (const char *)users_settings->pdata[i]);
    return !conn->server->options->keeps_time_zone || mh_conn_keep_time_zone(conn, error);
}

/* A session cannot set net_buffer_length. But a server sends results from the buffer that has taken the statement, and
 * that grows to the longest one. It strips the spaces before it logs or parses it. */
gboolean
mh_conn_widen_buffer(MhConn *self, GError **error)
{
    if (self->has_wide_buffer || mh_server_variable_number(self->server, "max_allowed_packet") < 2 * WIDE_BUFFER)
        return TRUE;
    self->has_wide_buffer = TRUE;
    g_autoptr(GString) statement = g_string_new(NULL);
    g_string_printf(statement, "%-*s", (int)WIDE_BUFFER, "DO 0");
    return mh_conn_run_text(self, statement, error);
}

/* Leaves alone a value that the user has given the session. */
static void
append_adjustment(GString *out, const char *name, const char *function, guint64 value)
{
    mh_sql_append(out, "%s = CAST(IF(@@%s = @@global.%s, %s(@@%s, %U), @@%s) AS UNSIGNED)", name, name, name, function,
                  name, value, name);
}

/* MySQL sorts in 1 MB by default. Each of its readers makes runs of its own, which costs CPU that other tables need. */
gboolean
mh_conn_prepare_for_indexes(MhConn *self, guint threads, GError **error)
{
    if (mh_server_variable(self->server, "innodb_ddl_buffer_size") == NULL)
        return TRUE;
    guint64 pool = mh_server_variable_number(self->server, "innodb_buffer_pool_size");
    guint64 buffer = pool / MAX(threads, FEWEST_DDL_BUFFERS_PER_POOL);
    g_autoptr(GString) statement = g_string_new("SET ");
    append_adjustment(statement, "innodb_ddl_buffer_size", "GREATEST", MIN(buffer, LARGEST_DDL_BUFFER));
    append_adjustment(g_string_append(statement, ", "), "innodb_parallel_read_threads", "LEAST", MAX(threads / 2, 1));
    g_autoptr(MhResult) result = mh_conn_query_unless_refused(self, error, "%s", statement->str);
    return result != NULL;
}

void
mh_conn_pin_clock(MhConn *self, const char *time)
{
    g_autoptr(GDateTime) instant = g_date_time_new_from_iso8601(time, NULL);
    if (instant != NULL)
        mh_conn_run(self, NULL, "SET timestamp = %U", (guint64)g_date_time_to_unix(instant));
}

gboolean
mh_conn_set_context(MhConn *self, const MhObject *program, GError **error)
{
    g_autofree char *statement = mh_context_statement(program);
    if (!mh_conn_run(self, error, "%s", statement))
        return FALSE;
    return program != NULL || !self->keeps_time_zone || mh_conn_keep_time_zone(self, error);
}
