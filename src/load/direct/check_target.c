/* Imported rows reach no other server, and are written behind this one's back. */
#include "direct.h"
#include "files.h"

static gboolean
may(const MhLoader *loader, const char *privilege)
{
    return mh_grants_allow(loader->grants, privilege, NULL, NULL);
}

static gboolean
check_replicas(MhLoader *loader, GError **error)
{
    if (!may(loader, "PROCESS")) {
        mh_loader_obstruct(loader, "--direct needs the PROCESS privilege, to see that no replica is attached");
        return TRUE;
    }
    g_autofree char *host = mh_conn_query_text(
        mh_loader_conn(loader), error,
        "SELECT CONCAT(USER, '@', HOST) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE %S", "Binlog Dump%");
    if (host != NULL && *host != '\0')
        mh_loader_obstruct(loader, "--direct is refused, since a replica is attached (%s), which would get no rows",
                           host);
    return host != NULL;
}

gboolean
mh_direct_check_server(MhLoader *loader, GError **error)
{
    const MhServer *server = loader->server;
    const char *group = mh_server_variable(server, "group_replication_group_name");
    if (mh_server_variable_is_on(server, "log_bin") && !loader->options->skip_binlog)
        mh_loader_obstruct(loader,
                           "--direct needs --skip-binlog: the target keeps a binlog, which its rows cannot reach");
    if (mh_server_variable_is_on(server, "wsrep_on") || (group != NULL && *group != '\0'))
        mh_loader_obstruct(loader, "--direct is refused on a member of a cluster, since the others would get no rows");
    if (!may(loader, "RELOAD") && !may(loader, "FLUSH_TABLES"))
        mh_loader_obstruct(loader, "--direct needs the RELOAD privilege, for FLUSH TABLES ... FOR EXPORT");
    if (mh_server_is_mariadb(server) && !may(loader, "SUPER"))
        mh_loader_obstruct(loader, "--direct needs the SUPER privilege in MariaDB, to ask for a checkpoint");
    g_autoptr(GError) failure = NULL;
    if (!mh_data_directory_check(mh_loader_conn(loader), &failure))
        mh_loader_obstruct(loader, "--direct is refused, since %s", failure->message);
    return check_replicas(loader, error) &&
           (loader->collations = mh_collations_read(mh_loader_conn(loader), error)) != NULL;
}
