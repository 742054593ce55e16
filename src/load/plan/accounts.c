/* Decides what becomes of each account, and finds what would keep the target from taking it. */
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/account/login.h"
#include "steps.h"

static gboolean
decide_existing(const MhLoadPlan *plan, const MhPrivileges *privileges, const MhAccount *account, const char *label,
                MhLoadAction *action, GError **error)
{
    gboolean is_service_role = mh_account_is_service_role(account);
    if (plan->options->existing == MH_EXISTING_DROP && !is_service_role) {
        *action = MH_LOAD_REPLACE;
        return TRUE;
    }
    g_autoptr(MhRights) held = mh_privileges_held(privileges, plan->conn, account, error);
    g_autoptr(MhRights) dumped = held != NULL ? mh_privileges_resolve(privileges, account->grants, error) : NULL;
    if (dumped == NULL)
        return mh_fail_hint(error, "--users needs SELECT ON mysql.*");
    g_autoptr(MhRights) lacking = mh_rights_subtract(dumped, held);
    g_autofree char *names = mh_rights_describe(lacking);
    *action = mh_rights_count(held) == 0 ? MH_LOAD_FILL : MH_LOAD_KEEP;
    if (*action == MH_LOAD_FILL)
        return TRUE;
    if (*names != '\0' && !is_service_role)
        mh_log(plan->run->log, MH_LOG_WARNING,
               "%s exists with other grants, and stays as it is, without %s. --users --no-data --no-schemas "
               "--drop-table replaces the accounts alone",
               label, names);
    else
        mh_log(plan->run->log, is_service_role ? MH_LOG_INFO : MH_LOG_WARNING, "%s exists, and stays as it is", label);
    return TRUE;
}

static gboolean
decide(const MhLoadPlan *plan, const MhPrivileges *privileges, GHashTable *in_use, const MhAccount *account,
       MhLoadAction *action, GError **error)
{
    g_autofree char *label = mh_account_label(account->user, account->host);
    const MhEntry *earlier = mh_journal_find(plan->journal, MH_STEP_ACTION, label, NULL);
    *action = earlier != NULL ? (MhLoadAction)MIN(earlier->amount, MH_LOAD_KEEP) : MH_LOAD_CREATE;
    if (account->definition == NULL)
        return TRUE;
    /* A load may be resumed through an account that it has itself created. */
    if (g_hash_table_contains(in_use, label)) {
        mh_log(plan->run->log, MH_LOG_WARNING, "%s is in use by this load, and stays as it is", label);
        *action = MH_LOAD_KEEP;
        return TRUE;
    }
    if (!g_hash_table_contains(plan->accounts, label)) {
        /* On some servers, a grant would create it with no password. */
        *action = *action == MH_LOAD_KEEP ? MH_LOAD_KEEP : MH_LOAD_CREATE;
        return TRUE;
    }
    return earlier != NULL || decide_existing(plan, privileges, account, label, action, error);
}

static gboolean
is_open_to_all(const MhAccount *account)
{
    g_autoptr(MhLogin) login = mh_login_parse(account);
    return login->plugin == NULL && !mh_login_has(login, MH_SETTING_LOCKED);
}

/* Grants that a password guarded must not go to an account that anyone can log in to. */
static gboolean
decide_password(const MhLoadPlan *plan, MhAccount *account, MhLoadAction action, GError **error)
{
    account->keeps_password =
        action == MH_LOAD_FILL || (action == MH_LOAD_REPLACE && account->password_obstacle != NULL);
    if (!account->keeps_password || account->host == NULL || account->is_role || is_open_to_all(account))
        return TRUE;
    g_autoptr(MhAccount) present = mh_account_read_namesake(plan->conn, account, error);
    if (present != NULL && is_open_to_all(present))
        account->keeps_password = FALSE;
    return present != NULL;
}

gboolean
mh_plan_may_grant(const MhLoadPlan *plan, const MhRight *right)
{
    const MhGrants *own = plan->grants;
    const char *table = right->program == NULL ? right->name : NULL;
    if (mh_privilege_is_dynamic(right->privilege) && mh_grants_allow(own, "UPDATE", "mysql", NULL))
        return TRUE;
    return mh_grants_allow(own, right->privilege, right->database, table) &&
           mh_grants_allow(own, MH_GRANT_OPTION, right->database, table);
}

static gboolean
may_grant_role(const MhLoadPlan *plan, const MhRight *role, const MhAccount *incoming)
{
    gboolean is_mariadb = mh_server_is_mariadb(plan->server);
    if (is_mariadb && incoming != NULL && mh_load_plan_action(plan, incoming) == MH_LOAD_CREATE)
        return TRUE;
    if (!is_mariadb && mh_plan_has_global(plan, "SUPER,ROLE_ADMIN"))
        return TRUE;
    g_autofree char *row = mh_conn_query_text(
        plan->conn, NULL,
        "SELECT 1 FROM information_schema.APPLICABLE_ROLES WHERE ROLE_NAME = %S AND IS_GRANTABLE = 'YES'", role->user);
    return row == NULL || *row != '\0';
}

static gboolean
can_give(MhLoadPlan *plan, const char *label, const MhRight *right)
{
    if (right->kind == MH_RIGHT_PRIVILEGE)
        return mh_plan_may_grant(plan, right);
    if (right->kind != MH_RIGHT_ROLE)
        return TRUE;
    g_autofree char *role = mh_account_label(right->user, right->host);
    const MhAccount *incoming = g_hash_table_lookup(plan->incoming_accounts, role);
    if (incoming != NULL || g_hash_table_contains(plan->accounts, role))
        return may_grant_role(plan, right, incoming);
    mh_plan_obstruct(plan,
                     "%s has the role %s, which neither the dump nor the target has. Create that role there, with "
                     "its privileges",
                     label, right->user);
    return TRUE;
}

static gboolean
check_account(MhLoadPlan *plan, const MhPrivileges *privileges, const MhAccount *account, GError **error)
{
    g_autofree char *label = mh_account_label(account->user, account->host);
    for (char **obstacle = account->obstacles; obstacle != NULL && *obstacle != NULL; obstacle++)
        if (!mh_strings_contain(plan->obstacles, *obstacle))
            mh_plan_obstruct(plan, "%s", *obstacle);
    if (!account->keeps_password && account->password_obstacle != NULL)
        mh_plan_obstruct(plan, "%s: %s", label, account->password_obstacle);

    g_autoptr(MhRights) rights = mh_privileges_resolve(privileges, account->grants, error);
    if (rights == NULL)
        return FALSE;
    g_autoptr(MhRights) denied = mh_rights_new();
    for (guint i = 0; i < mh_rights_count(rights); i++)
        if (!can_give(plan, label, mh_rights_at(rights, i)))
            mh_rights_add(denied, mh_rights_at(rights, i));
    g_autofree char *names = mh_rights_describe(denied);
    if (*names != '\0')
        mh_plan_obstruct(plan,
                         "%s: the account running this load may not grant %s. Grant it those WITH GRANT OPTION, or "
                         "create the account first, with the grants that it can have",
                         label, names);
    return TRUE;
}

/* MH_LOAD_FILL gives an account that exists, and has no privileges, those of the dump. Sets `keeps_password` in the
 * catalog's accounts, where a verifier finds it. */
gboolean
mh_plan_accounts(MhLoadPlan *plan, GError **error)
{
    const GPtrArray *accounts = plan->catalog->accounts;
    if (accounts == NULL)
        return TRUE;
    if (plan->accounts == NULL) {
        mh_plan_obstruct(plan, "--users needs SELECT on mysql.user, to see which accounts exist");
        return TRUE;
    }
    g_autoptr(GHashTable) in_use = mh_accounts_in_use(plan->conn, error);
    g_autoptr(MhPrivileges) privileges = in_use != NULL ? mh_privileges_read(plan->conn, error) : NULL;
    if (privileges == NULL)
        return FALSE;
    MH_FOREACH (MhAccount, account, accounts) {
        MhLoadAction action = MH_LOAD_KEEP;
        if (!decide(plan, privileges, in_use, account, &action, error))
            return FALSE;
        if (!decide_password(plan, account, action, error))
            return FALSE;
        g_hash_table_insert(plan->actions, account, GUINT_TO_POINTER(action));
    }
    for (guint i = 0; i < accounts->len; i++) {
        MhLoadAction action = mh_load_plan_action(plan, accounts->pdata[i]);
        if (action != MH_LOAD_KEEP && !check_account(plan, privileges, accounts->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}
