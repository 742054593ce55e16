#include "myhaul/server/accounts/accounts.h"

#include "myhaul/sql/account/account_sql.h"
#include "myhaul/sql/account/login.h"
#include "myhaul/sql/quote.h"

static gboolean
is_system_account(const MhServer *server, const MhAccount *account)
{
    static const char *const everywhere[] = { "mysql.sys", "mysql.session", "mysql.infoschema", "mariadb.sys",
                                              "debian-sys-maint", "azure_superuser",
                                              /* RDS and Aurora */
                                              "rdsadmin", "rdsrepladmin", "rdsrepladmin_priv_checks_user",
                                              "rdsgrprepladmin", "rdsproxyadmin", "rdswriteforwarduser",
                                              /* Cloud SQL */
                                              "cloudsqlapplier", "cloudsqlexport", "cloudsqlimport",
                                              "cloudsqlobservabilityadmin", "cloudsqloneshot", "cloudsqlreplica",
                                              NULL };
    static const char *const local[] = { "root", "mysql", NULL };
    static const char *const local_hosts[] = { "localhost", "127.0.0.1", "::1", NULL };
    /* An account that holds such a role has its privileges through it, so then the role has to come too. */
    if (mh_account_is_service_role(account))
        return !account->is_role;
    return g_strv_contains(everywhere, account->user) ||
           (g_strv_contains(local, account->user) && account->host != NULL &&
            (g_strv_contains(local_hosts, account->host) ||
             g_strcmp0(account->host, mh_server_variable(server, "hostname")) == 0));
}

/* Yields the user, the host, whether it is a role, the plugin, and whether it has a password. */
static MhResult *
list_accounts(MhConn *conn, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    const char *is_role = "0";
    const char *has_password = "authentication_string <> ''";
    if (mh_server_is_mariadb(server)) {
        is_role = "is_role = 'Y'";
        has_password = "authentication_string NOT IN ('', 'invalid')";
    } else if (mh_server_variable(server, "mandatory_roles") != NULL) {
        is_role = "EXISTS (SELECT 1 FROM mysql.role_edges WHERE FROM_USER = User AND FROM_HOST = Host)";
    }
    return mh_conn_query(conn, error, "SELECT User, Host, %s, plugin, %s FROM mysql.user ORDER BY 3 DESC, 1, 2",
                         is_role, has_password);
}

static gboolean
read_definition(MhConn *conn, MhAccount *account, const char *name, GError **error)
{
    if (account->host == NULL) {
        account->definition = strcmp(account->user, "PUBLIC") != 0 ? mh_sql("CREATE ROLE %s", name) : NULL;
        return TRUE;
    }
    /* A salt may hold any byte. */
    if (mh_server_variable(mh_conn_server(conn), "print_identified_with_as_hex") != NULL &&
        !mh_conn_run(conn, error, "SET print_identified_with_as_hex = ON"))
        return FALSE;
    g_autoptr(MhResult) rows = mh_conn_query(conn, error, "SHOW CREATE USER %s", name);
    if (rows == NULL)
        return FALSE;
    account->definition = g_strdup(mh_result_next(rows) ? mh_result_text(rows, 0) : "");
    if (mh_result_next(rows))
        account->alterations = g_strdupv((char *[]){ (char *)mh_result_text(rows, 0), NULL });
    return g_utf8_validate(account->definition, -1, NULL) ||
           mh_fail(error, MH_ERROR_FAILED, "the server prints it with bytes that are no text");
}

/* MySQL prints neither a second password, nor the lifetime that is set for one that has expired. */
static gboolean
read_unprinted(MhConn *conn, MhAccount *account, GError **error)
{
    gboolean has_attributes = mh_server_variable(mh_conn_server(conn), "password_require_current") != NULL;
    g_autoptr(MhResult) row = mh_conn_query(
        conn, error, "SELECT password_lifetime, %s FROM mysql.user WHERE User = %S AND Host = %S",
        has_attributes ? "User_attributes->>'$.additional_password'" : "NULL", account->user, account->host);
    if (row == NULL || !mh_result_next(row))
        return row != NULL;
    g_autoptr(MhLogin) login = mh_login_parse(account);
    login->older_hash = g_strdup(mh_result_text(row, 1));
    guint64 days = mh_result_number(row, 0);
    if (mh_result_text(row, 0) != NULL && mh_login_has(login, MH_SETTING_EXPIRED))
        g_ptr_array_add(login->settings,
                        mh_sql(days > 0 ? "PASSWORD EXPIRE INTERVAL %U DAY" : "PASSWORD EXPIRE NEVER", days));
    account->alterations = mh_login_alterations(login, account);
    return TRUE;
}

static gboolean
read_account(MhConn *conn, MhAccount *account, GError **error)
{
    g_autoptr(GString) name = g_string_new(NULL);
    mh_sql_append_account(name, account->user, account->host);
    if (!read_definition(conn, account, name->str, error))
        return FALSE;
    g_autoptr(MhResult) lines = mh_conn_query(conn, error, "SHOW GRANTS FOR %s", name->str);
    if (lines == NULL)
        return FALSE;
    g_autoptr(GStrvBuilder) grants = g_strv_builder_new();
    while (mh_result_next(lines)) {
        const char *line = mh_result_text(lines, 0);
        /* MariaDB lists those of a role's own roles too. */
        if (account->host != NULL || mh_account_is_grantee(account, line))
            g_strv_builder_add(grants, line);
    }
    g_autofree char *defaults = account->host != NULL ? mh_account_split_default_roles(account) : NULL;
    if (defaults != NULL)
        g_strv_builder_add(grants, defaults);
    account->grants = g_strv_builder_end(grants);
    return mh_server_is_mariadb(mh_conn_server(conn)) || read_unprinted(conn, account, error);
}

MhAccount *
mh_account_read_namesake(MhConn *conn, const MhAccount *account, GError **error)
{
    g_autoptr(MhAccount) found = g_new0(MhAccount, 1);
    found->user = g_strdup(account->user);
    found->host = g_strdup(account->host);
    if (read_account(conn, found, error))
        return g_steal_pointer(&found);
    g_autofree char *label = mh_account_label(account->user, account->host);
    mh_fail_while(error, "cannot read %s", label);
    return NULL;
}

static gboolean
add_account(MhConn *conn, const MhResult *row, GPtrArray *accounts, GError **error)
{
    MhAccount *account = g_new0(MhAccount, 1);
    g_ptr_array_add(accounts, account);
    account->user = g_strdup(mh_result_text(row, 0));
    account->is_role = mh_result_number(row, 2) != 0;
    if (!account->is_role || !mh_server_is_mariadb(mh_conn_server(conn))) {
        account->host = g_strdup(mh_result_text(row, 1));
        account->plugin = mh_result_value(row, 3).length > 0 ? g_strdup(mh_result_text(row, 3)) : NULL;
    }
    if (is_system_account(mh_conn_server(conn), account)) {
        g_ptr_array_set_size(accounts, (gint)accounts->len - 1);
        return TRUE;
    }

    g_autofree char *label = mh_account_label(account->user, account->host);
    g_autoptr(GError) failure = NULL;
    if (!read_account(conn, account, error))
        return mh_fail_while(error, "cannot read %s", label);
    if (account->host != NULL && mh_result_number(row, 4) != 0 && !mh_account_has_secret(account))
        return mh_fail(error, MH_ERROR_FAILED, "the server hides the password hash of %s", label);
    mh_account_check(account, &failure);
    return failure == NULL || mh_fail(error, MH_ERROR_FAILED, "a load would refuse this dump: %s", failure->message);
}

GPtrArray *
mh_accounts_read(MhConn *conn, GError **error)
{
    g_autoptr(GPtrArray) accounts = mh_account_list_new();
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhResult) rows = list_accounts(conn, &failure);
    if (rows == NULL)
        mh_fail_while(&failure, "cannot read the accounts and their password hashes");
    while (failure == NULL && mh_result_next(rows))
        add_account(conn, rows, accounts, &failure);
    if (failure != NULL && (failure->domain == MH_ERROR || mh_error_is_refusal(failure)))
        mh_fail_hint(&failure, "--users needs SELECT ON mysql.*");
    return mh_propagate(&failure, error) ? g_steal_pointer(&accounts) : NULL;
}

/* Takes the user and the host, or NULL for it, from each row. */
static GHashTable *
read_labels(MhResult *rows)
{
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (mh_result_next(rows))
        if (mh_result_text(rows, 0) != NULL)
            g_hash_table_add(labels, mh_account_label(mh_result_text(rows, 0), mh_result_text(rows, 1)));
    return labels;
}

GHashTable *
mh_accounts_existing(MhConn *conn, GError **error)
{
    g_autoptr(MhResult) rows =
        mh_conn_query(conn, error, "SELECT User, %s FROM mysql.user",
                      mh_server_is_mariadb(mh_conn_server(conn)) ? "IF(is_role = 'Y', NULL, Host)" : "Host");
    return rows != NULL ? read_labels(rows) : NULL;
}

char *
mh_account_in_use(MhConn *conn, GError **error)
{
    g_autofree char *account = mh_conn_query_text(conn, error, "SELECT CURRENT_USER()");
    return account != NULL ? g_strconcat("account ", account, NULL) : NULL;
}

GHashTable *
mh_accounts_in_use(MhConn *conn, GError **error)
{
    g_autofree char *own = mh_account_in_use(conn, error);
    if (own == NULL)
        return NULL;
    /* Older servers have no roles, nor this table. */
    g_autoptr(MhResult) roles =
        mh_conn_query_unless_refused(conn, error,
                                     mh_server_is_mariadb(mh_conn_server(conn))
                                         ? "SELECT ROLE_NAME, NULL FROM information_schema.ENABLED_ROLES"
                                         : "SELECT ROLE_NAME, ROLE_HOST FROM information_schema.APPLICABLE_ROLES");
    if (roles == NULL)
        return NULL;
    GHashTable *labels = read_labels(roles);
    g_hash_table_add(labels, g_steal_pointer(&own));
    return labels;
}
