/* What forbids --direct: imported rows reach no other server, and are written behind this one's back. */
#include "load/data_directory.h"
#include "myhaul/server/cluster.h"
#include "steps.h"

static const struct {
    const char *name;
    const char *any_of;
    const char *purpose;
    gboolean is_for_mariadb;
} privileges[] = {
    { "RELOAD", "RELOAD,FLUSH_TABLES", ", for FLUSH TABLES ... FOR EXPORT", FALSE },
    { "SUPER", "SUPER", " in MariaDB, to ask for a checkpoint", TRUE },
    { "PROCESS", "PROCESS", ", to see that no replica is attached", FALSE },
};

static gboolean
lacks_privilege(const MhLoadPlan *plan, gsize number)
{
    return (!privileges[number].is_for_mariadb || mh_server_is_mariadb(plan->server)) &&
           !mh_plan_has_global(plan, privileges[number].any_of);
}

static gboolean
writes_binlog(const MhLoadPlan *plan)
{
    return mh_server_variable_is_on(plan->server, "log_bin") && !plan->options->skip_binlog;
}

static gboolean
is_in_cluster(const MhLoadPlan *plan)
{
    return mh_server_is_galera(plan->server) || mh_server_has_group(plan->server);
}

/* The account of one that is attached, or "". */
static char *
find_replica(const MhLoadPlan *plan, GError **error)
{
    return mh_conn_query_text(
        plan->conn, error, "SELECT CONCAT(USER, '@', HOST) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE %S",
        "Binlog Dump%");
}

gboolean
mh_check_direct(MhLoadPlan *plan, GError **error)
{
    if (!plan->options->direct)
        return TRUE;
    if (writes_binlog(plan))
        mh_plan_obstruct(
            plan, "--direct needs --skip-binlog: the target keeps a binlog, and imported rows are not written to it");
    if (is_in_cluster(plan))
        mh_plan_obstruct(plan, "--direct is refused on a member of a cluster, since the others would get no rows");
    for (gsize i = 0; i < G_N_ELEMENTS(privileges); i++)
        if (lacks_privilege(plan, i))
            mh_plan_obstruct(plan, "--direct needs the %s privilege%s", privileges[i].name, privileges[i].purpose);
    g_autoptr(GError) failure = NULL;
    g_autofree char *directory = mh_data_directory_find(plan->conn, &failure);
    if (directory == NULL)
        mh_plan_obstruct(plan, "--direct is refused, since %s", failure->message);
    plan->collations = mh_collations_read(plan->conn, error);
    if (plan->collations == NULL)
        return FALSE;
    g_autofree char *replica = find_replica(plan, error);
    if (replica != NULL && *replica != '\0')
        mh_plan_obstruct(plan, "--direct is refused, since a replica is attached (%s), which would get no rows",
                         replica);
    return replica != NULL;
}

char *
mh_direct_describe_needs(const MhLoadPlan *plan)
{
    g_autofree char *replica = is_in_cluster(plan) ? NULL : find_replica(plan, NULL);
    if (g_strcmp0(replica, "") != 0)
        return NULL;
    GString *needs = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(privileges); i++)
        if (lacks_privilege(plan, i))
            g_string_append_printf(needs, "%s%s", needs->len > 0 ? ", " : ". The account would need ",
                                   privileges[i].name);
    if (writes_binlog(plan))
        g_string_prepend(needs, ". It needs --skip-binlog, so the rows would reach no binlog and no replica");
    return g_string_free(needs, FALSE);
}
