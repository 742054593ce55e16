/* What a server's privileges are, and what they can be on. */
#include "myhaul/accounts/adapt.h"
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/sql/quote.h"

struct MhPrivileges {
    GPtrArray *names; /* in upper case */
    const MhServer *server;
};

MhPrivileges *
mh_privileges_read(MhConn *conn, GError **error)
{
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "SHOW PRIVILEGES");
    if (rows == NULL)
        return NULL;
    MhPrivileges *self = g_new(MhPrivileges, 1);
    *self = (MhPrivileges){ .names = g_ptr_array_new_with_free_func(g_free), .server = mh_conn_server(conn) };
    while (mh_result_next(rows))
        g_ptr_array_add(self->names, g_ascii_strup(mh_result_text(rows, 0), -1));
    return self;
}

void
mh_privileges_free(MhPrivileges *self)
{
    g_ptr_array_unref(self->names);
    g_free(self);
}

gboolean
mh_privileges_has(const MhPrivileges *self, const char *privilege)
{
    return strcmp(privilege, MH_ALL_PRIVILEGES) == 0 ||
           g_ptr_array_find_with_equal_func(self->names, privilege, g_str_equal, NULL);
}

static gboolean
is_part_of_all(const char *privilege, const MhRight *all)
{
    static const char *const never[] = { "USAGE", "PROXY", MH_GRANT_OPTION, NULL };
    static const char *const on_programs[] = { "EXECUTE", "ALTER ROUTINE", "SHOW CREATE ROUTINE", NULL };
    static const char *const on_tables[] = { "SELECT",    "INSERT",     "UPDATE",         "DELETE", "CREATE",
                                             "DROP",      "REFERENCES", "INDEX",          "ALTER",  "CREATE VIEW",
                                             "SHOW VIEW", "TRIGGER",    "DELETE HISTORY", NULL };
    static const char *const on_databases[] = { "CREATE TEMPORARY TABLES", "LOCK TABLES", "CREATE ROUTINE", "EVENT",
                                                NULL };
    if (all->database == NULL)
        return !g_strv_contains(never, privilege);
    if (all->name != NULL)
        return g_strv_contains(all->program != NULL ? on_programs : on_tables, privilege);
    return g_strv_contains(on_programs, privilege) || g_strv_contains(on_tables, privilege) ||
           g_strv_contains(on_databases, privilege);
}

static char *
fold_if(gboolean ignores_case, const char *name)
{
    return ignores_case && name != NULL ? g_utf8_strdown(name, -1) : g_strdup(name);
}

static void
add_resolved(const MhPrivileges *self, MhRight right, gboolean has_global_option, MhRights *resolved)
{
    gboolean folds_files = mh_server_variable_number(self->server, "lower_case_table_names") != 0;
    g_autofree char *database = fold_if(folds_files, right.database);
    g_autofree char *name = fold_if(folds_files || right.program != NULL, right.name);
    g_autofree char *column = fold_if(TRUE, right.column);
    right.database = database;
    right.name = name;
    right.column = column;
    if (g_strcmp0(right.privilege, MH_ALL_PRIVILEGES) != 0) {
        mh_rights_add(resolved, &right);
        return;
    }
    for (guint i = 0; i < self->names->len; i++) {
        right.privilege = self->names->pdata[i];
        right.is_grantable = has_global_option && mh_privilege_is_dynamic(right.privilege);
        if (is_part_of_all(right.privilege, &right))
            mh_rights_add(resolved, &right);
    }
}

MhRights *
mh_privileges_resolve(const MhPrivileges *self, char *const *grants, GError **error)
{
    g_autoptr(MhRights) rights = mh_rights_parse(grants, error);
    if (rights == NULL)
        return NULL;
    gboolean has_global_option = mh_rights_contain(rights, &(MhRight){ .privilege = MH_GRANT_OPTION });
    MhRights *resolved = mh_rights_new();
    for (guint i = 0; i < mh_rights_count(rights); i++)
        add_resolved(self, *mh_rights_at(rights, i), has_global_option, resolved);
    return resolved;
}

MhRights *
mh_privileges_held(const MhPrivileges *self, MhConn *conn, const MhAccount *account, GError **error)
{
    g_autoptr(MhAccount) found = mh_account_read_namesake(conn, account, error);
    return found != NULL ? mh_privileges_resolve(self, found->grants, error) : NULL;
}

gboolean
mh_right_misses_object(MhConn *conn, const MhRight *right, gboolean *is_missing, GError **error)
{
    *is_missing = FALSE;
    g_autofree char *place = NULL;
    if (right->column != NULL)
        place = mh_sql("COLUMNS WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S AND COLUMN_NAME = %S", right->database,
                       right->name, right->column);
    else if (g_strcmp0(right->program, "LIBRARY") == 0)
        place = mh_sql("LIBRARIES WHERE LIBRARY_SCHEMA = %S AND LIBRARY_NAME = %S", right->database, right->name);
    else if (right->program != NULL)
        place = mh_sql("ROUTINES WHERE ROUTINE_SCHEMA = %S AND ROUTINE_NAME = %S AND ROUTINE_TYPE = %S",
                       right->database, right->name, right->program);
    else
        return TRUE;
    g_autofree char *row = mh_conn_query_text(conn, error, "SELECT 1 FROM information_schema.%s", place);
    *is_missing = row != NULL && *row == '\0';
    return row != NULL;
}

gboolean
mh_right_follows_filters(const MhRight *right, const MhCatalog *catalog)
{
    const MhObject *first = catalog->objects->len > 0 ? catalog->objects->pdata[0] : NULL;
    return first != NULL && first->definition != NULL && right->database != NULL &&
           !mh_database_is_system(right->database);
}
