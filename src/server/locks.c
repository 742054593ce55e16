#include "myhaul/locks.h"

/* The version that the server gives is not used: a fork may report any. These variables came with the locks. */
gboolean
mh_server_has_backup_lock(const MhServer *server)
{
    return mh_server_variable(server, mh_server_is_mariadb(server) ? "optimizer_trace"
                                                                   : "information_schema_stats_expiry") != NULL;
}

gboolean
mh_server_backup_lock_blocks_myisam(const MhServer *server)
{
    return mh_server_is_mariadb(server);
}

gboolean
mh_conn_set_lock_wait(MhConn *conn, guint seconds, GError **error)
{
    return mh_conn_run(conn, error, "SET lock_wait_timeout = %U", (guint64)seconds);
}

gboolean
mh_conn_lock_backup(MhConn *conn, GError **error)
{
    if (!mh_server_is_mariadb(mh_conn_server(conn)))
        return mh_conn_run(conn, error, "LOCK INSTANCE FOR BACKUP");
    if (!mh_conn_run(conn, error, "BACKUP STAGE START"))
        return FALSE;
    if (mh_conn_run(conn, error, "BACKUP STAGE BLOCK_DDL"))
        return TRUE;
    mh_conn_run(conn, NULL, "BACKUP STAGE END");
    return FALSE;
}

gboolean
mh_conn_lock_global(MhConn *conn, GError **error)
{
    return mh_conn_run(conn, error, "FLUSH NO_WRITE_TO_BINLOG TABLES WITH READ LOCK");
}

gboolean
mh_conn_lock_tables(MhConn *conn, const GPtrArray *tables, GError **error)
{
    g_autoptr(GString) statement = g_string_new("LOCK TABLES ");
    for (guint i = 0; i < tables->len; i++) {
        const MhObject *table = tables->pdata[i];
        /* LOCAL lets inserts go on, which only MyISAM is sure to hide from the holder. */
        mh_sql_append(statement, "%s%O READ%s", i > 0 ? ", " : "", table,
                      g_strcmp0(table->engine, "MyISAM") == 0 ? " LOCAL" : "");
    }
    return mh_conn_run_text(conn, statement, error);
}

gboolean
mh_conn_unlock(MhConn *conn, GError **error)
{
    return mh_conn_run(conn, error, "UNLOCK TABLES");
}

gboolean
mh_conn_open_snapshot(MhConn *conn, GError **error)
{
    return mh_conn_run(conn, error, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
}

static MhResult *
query_binlog_status(MhConn *conn, GError **error)
{
    g_autoptr(GError) failure = NULL;
    MhResult *status = mh_conn_query(conn, &failure, "SHOW MASTER STATUS");
    if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_SYNTAX))
        return mh_conn_query(conn, error, "SHOW BINARY LOG STATUS");
    if (status == NULL)
        g_propagate_error(error, g_steal_pointer(&failure));
    return status;
}

static void
replace_text(char **place, const char *text)
{
    g_free(*place);
    *place = g_strdup(text != NULL && *text != '\0' ? text : NULL);
}

gboolean
mh_conn_read_position(MhConn *conn, MhOrigin *origin, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    if (!mh_server_variable_is_on(server, "log_bin"))
        return TRUE;
    g_autoptr(MhResult) status = query_binlog_status(conn, error);
    if (status == NULL)
        return FALSE;
    mh_result_next(status);
    g_autofree char *gtids = mh_server_is_mariadb(server)
                                 ? mh_conn_query_text(conn, error, "SELECT @@global.gtid_binlog_pos")
                                 : g_strdup(mh_result_text(status, 4) != NULL ? mh_result_text(status, 4) : "");
    if (gtids == NULL)
        return FALSE;
    g_autoptr(GString) one_line = g_string_new(gtids);
    g_string_replace(one_line, "\n", "", 0);
    replace_text(&origin->binlog_file, mh_result_text(status, 0));
    replace_text(&origin->binlog_position, mh_result_text(status, 1));
    replace_text(&origin->gtid_set, one_line->str);
    return TRUE;
}

gboolean
mh_conn_has_prepared_transactions(MhConn *conn)
{
    g_autoptr(MhResult) prepared = mh_conn_query(conn, NULL, "XA RECOVER");
    return prepared != NULL && mh_result_next(prepared);
}
