/* Servers print the same account in different words, so it is their meanings that are compared. */
#include "checks.h"

#include "myhaul/accounts/adapt.h"
#include "myhaul/server/accounts/accounts.h"
#include "myhaul/sql/account/login.h"

typedef struct {
    MhFindings *findings;
    MhConn *conn;
    const MhPrivileges *privileges;
    const MhAccount *expected;
    const char *label;
    const char *why_tolerated; /* why no load would make it the same; its differences then only warn */
} Comparison;

static void
report(const Comparison *self, const char *how, const char *what)
{
    if (self->why_tolerated == NULL)
        mh_findings_add(self->findings, "%s differs: %s%s", self->label, how, what);
    else
        mh_log(self->findings->run->log, MH_LOG_WARNING, "%s differs, but %s: %s%s", self->label, self->why_tolerated,
               how, what);
}

static void
report_settings(const Comparison *self, const MhLogin *one, const MhLogin *other, const char *how)
{
    for (guint i = 0; i < one->settings->len; i++)
        if (!mh_login_has(other, one->settings->pdata[i]))
            report(self, how, one->settings->pdata[i]);
}

static gboolean
has_same_password(const MhLogin *wanted, const MhLogin *present)
{
    if (wanted->has_others || present->has_others)
        return g_strcmp0(wanted->identified, present->identified) == 0;
    return g_strcmp0(wanted->plugin, present->plugin) == 0 && g_strcmp0(wanted->hash, present->hash) == 0 &&
           g_strcmp0(wanted->older_hash, present->older_hash) == 0;
}

static void
compare_logins(const Comparison *self, const MhAccount *found)
{
    g_autoptr(MhLogin) wanted = mh_login_parse(self->expected);
    g_autoptr(MhLogin) present = mh_login_parse(found);
    if (self->expected->keeps_password || self->expected->password_obstacle != NULL) {
        mh_log(self->findings->run->log, MH_LOG_INFO,
               "%s was given its password on this server, so that is not compared", self->label);
        mh_login_forget_password(wanted);
        mh_login_forget_password(present);
    }
    if (!has_same_password(wanted, present))
        report(self, "it has another password", "");
    report_settings(self, wanted, present, "on the server it lacks ");
    report_settings(self, present, wanted, "only on the server it has ");
}

/* Leaves out the grants on columns and stored programs that the server lacks. If the dump has such an object, its
 * absence is reported anyway. */
static MhRights *
find_lacking(const Comparison *self, const MhRights *wanted, const MhRights *held, GError **error)
{
    g_autoptr(MhRights) absent = mh_rights_subtract(wanted, held);
    g_autoptr(MhRights) lacking = mh_rights_new();
    for (guint i = 0; i < mh_rights_count(absent); i++) {
        const MhRight *right = mh_rights_at(absent, i);
        gboolean is_idle = FALSE;
        if (mh_right_follows_filters(right, self->findings->catalog) &&
            !mh_right_misses_object(self->conn, right, &is_idle, error))
            return NULL;
        if (!is_idle)
            mh_rights_add(lacking, right);
    }
    return g_steal_pointer(&lacking);
}

static gboolean
compare_grants(Comparison self, const MhAccount *found, GError **error)
{
    g_autoptr(MhRights) wanted = mh_privileges_resolve(self.privileges, self.expected->grants, error);
    if (wanted == NULL)
        return FALSE;
    g_autoptr(MhRights) former = mh_privileges_resolve(self.privileges, self.expected->former_grants, error);
    if (former == NULL)
        return FALSE;
    g_autoptr(MhRights) held = mh_privileges_resolve(self.privileges, found->grants, error);
    if (held == NULL)
        return FALSE;
    g_autoptr(MhRights) lacking = find_lacking(&self, wanted, held, error);
    if (lacking == NULL)
        return FALSE;
    g_autoptr(MhRights) beyond = mh_rights_subtract(held, wanted);
    g_autoptr(MhRights) extra = mh_rights_subtract(beyond, former);
    g_autofree char *lacking_names = mh_rights_describe(lacking);
    g_autofree char *extra_names = mh_rights_describe(extra);
    if (*lacking_names != '\0')
        report(&self, "on the server it lacks ", lacking_names);
    if (self.expected->definition == NULL)
        self.why_tolerated = "a load only adds to it";
    if (*extra_names != '\0')
        report(&self, "only on the server it has ", extra_names);
    return TRUE;
}

static gboolean
compare_account(const Comparison *self, GError **error)
{
    g_autoptr(MhAccount) found = mh_account_read_namesake(self->conn, self->expected, error);
    if (found == NULL)
        return FALSE;
    for (char **obstacle = self->expected->obstacles; obstacle != NULL && *obstacle != NULL; obstacle++)
        report(self, "it cannot be as it was dumped. ", *obstacle);
    compare_logins(self, found);
    if (!compare_grants(*self, found, error))
        return mh_fail_while(error, "cannot compare %s", self->label);
    return TRUE;
}

gboolean
mh_verify_accounts(MhFindings *findings, MhConn *conn, GError **error)
{
    g_autofree char *in_use = mh_account_in_use(conn, error);
    if (in_use == NULL)
        return FALSE;
    g_autoptr(GHashTable) existing = mh_accounts_existing(conn, error);
    if (existing == NULL)
        return FALSE;
    g_autoptr(MhPrivileges) privileges = mh_privileges_read(conn, error);
    for (guint i = 0; privileges != NULL && i < findings->catalog->accounts->len; i++) {
        const MhAccount *expected = findings->catalog->accounts->pdata[i];
        g_autofree char *label = mh_account_label(expected->user, expected->host);
        Comparison comparison = {
            .findings = findings, .conn = conn, .privileges = privileges, .expected = expected, .label = label
        };
        if (strcmp(label, in_use) == 0)
            comparison.why_tolerated = "it is the one in use, which no load changes";
        else if (mh_account_is_service_role(expected))
            comparison.why_tolerated = "it is a service's own";
        if (expected->definition != NULL && !g_hash_table_contains(existing, label))
            mh_findings_add(findings, "%s is missing on the server", label);
        else if (!compare_account(&comparison, error))
            return FALSE;
    }
    return privileges != NULL;
}
