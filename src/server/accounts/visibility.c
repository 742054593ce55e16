/* A server hides what an account has no privilege for, and says nothing. This finds out beforehand. */
#include "myhaul/server/accounts/visibility.h"
#include "myhaul/server/accounts/grants.h"
#include "myhaul/server/locks.h"
#include "myhaul/sql/quote.h"

/* With any of the last three privileges, all routines are listed, and one whose text is withheld fails later, by name.
 */
static gboolean
sees_routines(const MhGrants *account, gboolean has_proc_table, const char *database)
{
    return (has_proc_table ? mh_grants_allow(account, "SELECT", "mysql", "proc")
                           : mh_grants_allow(account, "SELECT", NULL, NULL)) ||
           mh_grants_allow(account, "SHOW_ROUTINE", NULL, NULL) ||
           mh_grants_allow(account, "SHOW CREATE ROUTINE", database, NULL) ||
           mh_grants_allow(account, "EXECUTE", database, NULL) ||
           mh_grants_allow(account, "CREATE ROUTINE", database, NULL) ||
           mh_grants_allow(account, "ALTER ROUTINE", database, NULL);
}

static void
check_database(const MhGrants *account, const MhServer *server, const MhSelection *selection, const MhObject *database,
               GString *gaps)
{
    /* Only servers with a data dictionary have this variable, and those have no mysql.proc. */
    gboolean has_proc_table = mh_server_variable(server, "information_schema_stats_expiry") == NULL;
    if (!mh_selection_lists_tables(selection) && !mh_grants_allow(account, "SELECT", database->name, NULL))
        mh_sql_append(gaps, "; for its tables, GRANT SELECT, SHOW VIEW ON %O.* (or name the tables with -T)", database);
    if (mh_selection_wants_kind(selection, MH_OBJECT_EVENT) && !mh_grants_allow(account, "EVENT", database->name, NULL))
        mh_sql_append(gaps, "; for its events, GRANT EVENT ON %O.* (or use --skip-events)", database);
    if (mh_selection_wants_kind(selection, MH_OBJECT_PROCEDURE) &&
        !sees_routines(account, has_proc_table, database->name))
        mh_sql_append(gaps, "; for its routines, GRANT %s (or use --skip-routines)",
                      has_proc_table ? "SELECT ON mysql.proc" : "SHOW_ROUTINE ON *.*");
}

gboolean
mh_inspect_dump_privileges(MhConn *conn, const GPtrArray *objects, MhDumpPrivileges *privileges, GError **error)
{
    g_autoptr(MhGrants) account = mh_grants_read(conn, NULL, NULL, error);
    if (account == NULL)
        return FALSE;
    const MhServer *server = mh_conn_server(conn);
    gboolean reload = mh_grants_allow(account, "RELOAD", NULL, NULL);
    *privileges = (MhDumpPrivileges){
        .backup_lock = mh_server_has_backup_lock(server) &&
                       (mh_server_is_mariadb(server) ? reload : mh_grants_allow(account, "BACKUP_ADMIN", NULL, NULL)),
        .global_lock = reload || mh_grants_allow(account, "FLUSH_TABLES", NULL, NULL),
        .process = mh_grants_allow(account, "PROCESS", NULL, NULL),
        .position = mh_grants_allow(account, "REPLICATION CLIENT", NULL, NULL) ||
                    mh_grants_allow(account, "BINLOG MONITOR", NULL, NULL) ||
                    mh_grants_allow(account, "SUPER", NULL, NULL),
        .table_locks = TRUE,
    };
    MH_FOREACH (const MhObject, object, objects)
        if (object->kind == MH_OBJECT_DATABASE && !mh_grants_allow(account, "LOCK TABLES", object->name, NULL))
            privileges->table_locks = FALSE;
    return TRUE;
}

gboolean
mh_inspect_check_visible(MhConn *conn, const GPtrArray *selected, const MhSelection *selection, MhLog *log,
                         GError **error)
{
    if (selected->len == 0)
        return TRUE;
    g_autoptr(MhGrants) account = mh_grants_read(conn, NULL, NULL, error);
    if (account == NULL)
        return FALSE;
    const MhServer *server = mh_conn_server(conn);
    const MhObject *first = selected->pdata[0];
    if (!mh_selection_names_database(selection, first->database) && !mh_grants_allow(account, "SELECT", NULL, NULL) &&
        !mh_grants_allow(account, "SHOW DATABASES", NULL, NULL))
        mh_log(log, MH_LOG_WARNING,
               "the account sees only its own databases, such as %s, so others may be left out. Name them with -B",
               first->database);

    g_autoptr(GString) gaps = g_string_new(NULL);
    const char *database = NULL;
    MH_FOREACH (const MhObject, object, selected) {
        if (gaps->len > 0 && g_strcmp0(database, object->database) != 0)
            break;
        database = object->database;
        if (object->kind == MH_OBJECT_DATABASE) {
            check_database(account, server, selection, object, gaps);
        } else if (object->kind == MH_OBJECT_TABLE && mh_selection_wants_kind(selection, MH_OBJECT_TRIGGER) &&
                   !mh_grants_allow(account, "TRIGGER", object->database, object->name)) {
            mh_sql_append(gaps, "; for its triggers, GRANT TRIGGER ON %N.* (or use --skip-triggers)", database);
            break;
        }
    }
    return gaps->len == 0 ||
           mh_fail(error, MH_ERROR_FAILED,
                   "the account has too few privileges, so the server would hide parts of database %s%s", database,
                   gaps->str);
}
