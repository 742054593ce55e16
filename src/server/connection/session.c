/* Makes a session independent of the server's defaults. */
#include <sys/socket.h>

#include "internal.h"
#include "myhaul/server/errors.h"
#include "myhaul/sql/creation.h"
#include "myhaul/sql/quote.h"

#define OURS (MH_SESSION_READ | MH_SESSION_WRITE | MH_SESSION_CLEANUP)
#define ALWAYS (OURS | MH_SESSION_SCRIPT)
#define NO_LIMIT "18446744073709551615"
#define WEEKS "2147483"
/* Four builds at a time then take half as much as the buffer pool, at most. Beyond that size, little is gained. */
#define DDL_BUFFERS_PER_POOL 8
#define LARGEST_DDL_BUFFER ((guint64)64 * 1024 * 1024)

/* A variable that the server lacks is left out. */
static const struct {
    const char *name;
    const char *value;
    guint kinds;
    gboolean may_be_denied;
} settings[] = {
    { "time_zone", "'+00:00'", OURS, FALSE },
    { "sql_mode", "DEFAULT", MH_SESSION_SCRIPT, FALSE },
    { "autocommit", "ON", ALWAYS, FALSE },
    { "completion_type", "NO_CHAIN", ALWAYS, FALSE },
    { "sql_quote_show_create", "ON", ALWAYS, FALSE },
    { "sql_auto_is_null", "OFF", ALWAYS, FALSE },
    { "sql_buffer_result", "OFF", ALWAYS, FALSE },
    { "sql_notes", "ON", ALWAYS, FALSE },
    { "max_error_count", "64", ALWAYS, TRUE },
    { "sql_select_limit", NO_LIMIT, ALWAYS, FALSE },
    { "max_join_size", NO_LIMIT, ALWAYS, FALSE },
    { "sql_big_selects", "ON", ALWAYS, FALSE },
    { "max_execution_time", "0", ALWAYS, FALSE },
    { "max_statement_time", "0.000000", ALWAYS, FALSE },
    { "wait_timeout", WEEKS, ALWAYS, FALSE },
    { "net_write_timeout", WEEKS, ALWAYS, FALSE },
    { "idle_transaction_timeout", "0", ALWAYS, FALSE },
    { "idle_readonly_transaction_timeout", "0", ALWAYS, FALSE },
    { "idle_write_transaction_timeout", "0", ALWAYS, FALSE },
    { "show_gipk_in_create_table_and_information_schema", "ON", ALWAYS, FALSE },
    { "show_create_table_skip_secondary_engine", "OFF", OURS, FALSE },
    { "show_create_table_verbosity", "OFF", OURS, FALSE },
    { "sql_safe_updates", "OFF", OURS, FALSE },
    { "sql_if_exists", "OFF", OURS, FALSE },
    { "information_schema_stats_expiry", "0", MH_SESSION_READ, FALSE },
    { "query_cache_type", "OFF", MH_SESSION_READ, TRUE },
    { "sql_notes", "OFF", MH_SESSION_READ, FALSE },
    { "system_versioning_asof", "DEFAULT", MH_SESSION_READ, TRUE },
    { "foreign_key_checks", "OFF", MH_SESSION_WRITE, FALSE },
    /* With these off too, MariaDB would lock an empty table for its first writer. */
    { "unique_checks", "ON", MH_SESSION_WRITE, FALSE },
    { "system_versioning_insert_history", "ON", MH_SESSION_WRITE, TRUE },
    /* The source held these definitions, so the target is to take them as they are. */
    { "explicit_defaults_for_timestamp", "ON", MH_SESSION_WRITE, TRUE },
    { "max_heap_table_size", "1099511627776", MH_SESSION_WRITE, TRUE },
    { "alter_algorithm", "'DEFAULT'", MH_SESSION_WRITE, TRUE },
    { "sql_require_primary_key", "OFF", MH_SESSION_WRITE, TRUE },
    { "innodb_strict_mode", "OFF", MH_SESSION_WRITE, TRUE },
    { "sql_generate_invisible_primary_key", "OFF", MH_SESSION_WRITE, TRUE },
    { "innodb_compression_default", "OFF", MH_SESSION_WRITE, TRUE },
    { "mhnsw_default_m", "6", MH_SESSION_WRITE, TRUE },
    { "mhnsw_default_distance", "euclidean", MH_SESSION_WRITE, TRUE },
    { "old_mode", "'UTF8_IS_UTF8MB3'", MH_SESSION_WRITE, TRUE },
    { "restrict_fk_on_non_standard_key", "OFF", MH_SESSION_WRITE, TRUE },
};

static gboolean
try_setting(MhConn *conn, const char *name, const char *value, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (strcmp(mh_server_variable(conn->server, name), value) == 0 ||
        mh_conn_run(conn, &failure, "SET SESSION %s = %s", name, value) || mh_error_is_refusal(failure))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean
apply_settings(MhConn *conn, GError **error)
{
    guint64 timeout = conn->server->options->timeout;
    g_autoptr(GString) statement = g_string_new(NULL);
    mh_sql_append(statement, "SET character_set_results = binary, lock_wait_timeout = %U, net_read_timeout = %U",
                  timeout, timeout);
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
        if ((settings[i].kinds & conn->kind) == 0 || mh_server_variable(conn->server, settings[i].name) == NULL)
            continue;
        if (!settings[i].may_be_denied)
            mh_sql_append(statement, ", %s = %s", settings[i].name, settings[i].value);
        else if (!try_setting(conn, settings[i].name, settings[i].value, error))
            return FALSE;
    }
    return mh_conn_run_text(conn, statement, error);
}

static gboolean
tag_session(MhConn *conn, GError **error)
{
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *tag = g_strconcat("myhaul-", random, NULL);
    g_autoptr(GError) failure = NULL;
    /* Some clusters have no user locks. A statement of theirs then ends when it notices that we have left. */
    if (mh_conn_run(conn, &failure, "DO GET_LOCK(%S, 0)", tag))
        conn->tag = g_steal_pointer(&tag);
    else if (!mh_error_is_refusal(failure))
        g_propagate_error(error, g_error_copy(failure));
    return failure == NULL || mh_error_is_refusal(failure);
}

static gboolean
fail_for_other_server(const MhConn *conn, GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED,
                   "%s leads to different servers. Connect to one server, not to a load balancer or a reader endpoint",
                   conn->server->address);
}

static gboolean
check_same_server(MhConn *conn, GError **error)
{
    g_autofree char *identity = mh_conn_query_text(conn, error, "SELECT " MH_IDENTITY_SQL);
    return identity != NULL && (strcmp(identity, conn->server->identity) == 0 || fail_for_other_server(conn, error));
}

const char *
mh_conn_tag(const MhConn *self)
{
    return self->tag;
}

gboolean
mh_conn_sees_tag(MhConn *self, const char *tag, gboolean *sees, GError **error)
{
    g_autofree char *holder =
        self->tag != NULL ? mh_conn_query_text(self, error, "SELECT IS_USED_LOCK(%S)", tag) : g_strdup("");
    *sees = holder != NULL && *holder != '\0';
    return holder != NULL;
}

/* Clones can share an identity, but only one server knows of the witness's user lock. */
gboolean
mh_session_check_beside(MhConn *conn, const MhConn *witness, GError **error)
{
    gboolean sees = FALSE;
    return witness->tag == NULL ||
           (mh_conn_sees_tag(conn, witness->tag, &sees, error) && (sees || fail_for_other_server(conn, error)));
}

gboolean
mh_servers_are_one(MhServer *one, MhServer *other, gboolean *are_one, GError **error)
{
    g_autoptr(MhConn) witness = mh_conn_open(one, MH_SESSION_READ, error);
    g_autoptr(MhConn) conn = witness != NULL ? mh_conn_open(other, MH_SESSION_READ, error) : NULL;
    *are_one = strcmp(one->identity, other->identity) == 0;
    return conn != NULL && (witness->tag == NULL || mh_conn_sees_tag(conn, witness->tag, are_one, error));
}

guint
mh_conn_peer_process(const MhConn *self)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof peer;
    return getsockopt(self->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (guint)peer.pid : 0;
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

static gboolean
apply_users_settings(MhConn *conn, GError **error)
{
    const MhServerOptions *options = conn->server->options;
    for (guint i = 0; options->session_settings != NULL && i < options->session_settings->len; i++)
        if (!mh_conn_run(conn, error, "%s", options->session_settings->pdata[i]))
            return mh_fail_while(error, "%s", (const char *)options->session_settings->pdata[i]);
    return !options->keeps_time_zone || mh_conn_keep_time_zone(conn, error);
}

gboolean
mh_session_prepare(MhConn *conn, GError **error)
{
    /* The server may have ignored the character set of the handshake. */
    return mh_conn_run(conn, error, "SET NAMES utf8mb4, sql_mode = '" MH_SQL_MODE "'") && apply_settings(conn, error) &&
           mh_conn_run(conn, error, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
           apply_users_settings(conn, error) && tag_session(conn, error) && check_same_server(conn, error);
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
    guint64 buffer = mh_server_variable_number(self->server, "innodb_buffer_pool_size") / DDL_BUFFERS_PER_POOL;
    g_autoptr(GString) statement = g_string_new("SET ");
    append_adjustment(statement, "innodb_ddl_buffer_size", "GREATEST", MIN(buffer, LARGEST_DDL_BUFFER));
    append_adjustment(g_string_append(statement, ", "), "innodb_parallel_read_threads", "LEAST", MAX(threads / 2, 1));
    g_autoptr(GError) failure = NULL;
    return mh_conn_run_text(self, statement, &failure) || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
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
    return mh_conn_run(self, error, "%s", statement) &&
           (program != NULL || !self->keeps_time_zone || mh_conn_keep_time_zone(self, error));
}
