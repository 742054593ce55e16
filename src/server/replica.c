/* A replica's channels, in each server's own words. */
#include "myhaul/activity.h"

/* The column's name before and after MySQL renamed it. NULL if it is empty. */
static char *
copy_field(const MhResult *row, const char *old_name, const char *new_name)
{
    const char *text = mh_result_text(row, MIN(mh_result_column(row, old_name), mh_result_column(row, new_name)));
    if (text == NULL || *text == '\0')
        return NULL;
    GString *one_line = g_string_new(text);
    g_string_replace(one_line, "\n", "", 0);
    return g_string_free(one_line, FALSE);
}

static gboolean
field_is(const MhResult *row, const char *name, const char *value)
{
    return g_strcmp0(mh_result_text(row, mh_result_column(row, name)), value) == 0;
}

static const char *
find_harm_of_pause(const MhResult *row)
{
    if (!field_is(row, "Until_Condition", "None"))
        return "a pause would erase its UNTIL condition";
    /* MariaDB, following by GTID, discards the relay log when both threads have been stopped. */
    gboolean by_gtid = !field_is(row, "Using_Gtid", NULL) && !field_is(row, "Using_Gtid", "No");
    return by_gtid && field_is(row, "Slave_IO_Running", "No")
               ? "a pause would discard its relay log, with its receiver stopped"
               : NULL;
}

static MhChannel
read_channel(const MhServer *server, const MhResult *row)
{
    MhUpstream *upstream = g_new0(MhUpstream, 1);
    g_autofree char *channel = copy_field(row, "Connection_name", "Channel_Name");
    g_autofree char *host = copy_field(row, "Master_Host", "Source_Host");
    g_autofree char *port = copy_field(row, "Master_Port", "Source_Port");
    g_autofree char *applying = copy_field(row, "Slave_SQL_Running", "Replica_SQL_Running");
    upstream->channel = g_strdup(channel != NULL ? channel : "");
    upstream->host = g_strdup(host != NULL ? host : "");
    upstream->port = port != NULL ? (guint)g_ascii_strtoull(port, NULL, 10) : 0;
    upstream->binlog_file = copy_field(row, "Relay_Master_Log_File", "Relay_Source_Log_File");
    if (upstream->binlog_file != NULL)
        upstream->binlog_position = copy_field(row, "Exec_Master_Log_Pos", "Exec_Source_Log_Pos");
    upstream->gtid_set = copy_field(row, "Gtid_Slave_Pos", "Executed_Gtid_Set");
    gboolean has_failed = mh_result_number(row, mh_result_column(row, "Last_SQL_Errno")) != 0;
    gboolean commits_out_of_order = mh_server_variable_number(server, "slave_parallel_workers") > 1 &&
                                    !mh_server_is_mariadb(server) &&
                                    !mh_server_variable_is_on(server, "slave_preserve_commit_order");
    return (MhChannel){ upstream, g_strcmp0(applying, "Yes") == 0, find_harm_of_pause(row),
                        has_failed && commits_out_of_order };
}

GArray *
mh_replica_channels(MhConn *conn, GPtrArray *upstreams, GError **error)
{
    g_autoptr(MhResult) rows = mh_server_is_mariadb(mh_conn_server(conn))
                                   ? mh_conn_query(conn, error, "SHOW ALL SLAVES STATUS")
                                   : mh_conn_query_either(conn, "SHOW REPLICA STATUS", "SHOW SLAVE STATUS", error);
    if (rows == NULL)
        return NULL;
    GArray *channels = g_array_new(FALSE, FALSE, sizeof(MhChannel));
    while (mh_result_next(rows)) {
        MhChannel channel = read_channel(mh_conn_server(conn), rows);
        g_ptr_array_add(upstreams, channel.position);
        g_array_append_val(channels, channel);
    }
    return channels;
}

gboolean
mh_replica_seems_set_up(MhConn *conn)
{
    const char *applied = mh_server_variable(mh_conn_server(conn), "gtid_slave_pos");
    return applied != NULL && *applied != '\0';
}

gboolean
mh_replica_set_applying(MhConn *conn, const char *channel, gboolean applying, GError **error)
{
    const char *verb = applying ? "START" : "STOP";
    if (mh_server_is_mariadb(mh_conn_server(conn)))
        return mh_conn_run(conn, error, "%s SLAVE %S SQL_THREAD", verb, channel);
    g_autofree char *statement = mh_sql("%s REPLICA SQL_THREAD FOR CHANNEL %S", verb, channel);
    g_autofree char *older = mh_sql("%s SLAVE SQL_THREAD FOR CHANNEL %S", verb, channel);
    g_autoptr(MhResult) result = mh_conn_query_either(conn, statement, older, error);
    return result != NULL;
}
