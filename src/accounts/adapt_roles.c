/* Adapts roles. A role of MySQL is an account, several can be active, and those of a definer count. A role of MariaDB
 * is a bare name, one is active, and PUBLIC is everyone's. */
#include "adapt_context.h"
#include "myhaul/sql/definition/head.h"

#define ANY_HOST "%"
#define FIRST_MYSQL_WITH_ROLES 80000
#define FIRST_MARIADB_WITH_PUBLIC 101100

static const MhAccountDraft *
find_draft(const MhAdaptation *self, const char *user, const char *host)
{
    g_autofree char *label = mh_account_label(user, host);
    for (guint i = 0; i < self->drafts->len; i++)
        if (strcmp(((const MhAccountDraft *)self->drafts->pdata[i])->label, label) == 0)
            return self->drafts->pdata[i];
    return NULL;
}

/* Adds the privileges of a role, and of its own roles. */
static void
inherit(const MhAdaptation *self, MhRights *own, const MhAccountDraft *role)
{
    g_autoptr(GPtrArray) roles = g_ptr_array_new();
    if (role != NULL)
        g_ptr_array_add(roles, (gpointer)role);
    for (guint i = 0; i < roles->len; i++) {
        const MhRights *rights = ((const MhAccountDraft *)roles->pdata[i])->rights;
        for (guint k = 0; k < mh_rights_count(rights); k++) {
            const MhRight *right = mh_rights_at(rights, k);
            const MhAccountDraft *inner =
                right->kind == MH_RIGHT_ROLE ? find_draft(self, right->user, right->host) : NULL;
            if (inner != NULL && !g_ptr_array_find(roles, inner, NULL))
                g_ptr_array_add(roles, (gpointer)inner);
            if (right->kind < MH_RIGHT_ROLE)
                mh_rights_add(own, right);
        }
    }
}

static void
grant_directly(const MhAdaptation *self, const MhAccountDraft *draft, MhRights *own, const MhAccountDraft *role,
               const char *reason)
{
    guint before = mh_rights_count(own);
    inherit(self, own, role);
    if (role != NULL && mh_rights_count(own) > before)
        mh_draft_note(self, draft, "it gets the privileges of %s as its own, since %s", role->account->user, reason);
}

static void
replace_public_role(const MhAdaptation *self)
{
    const MhAccountDraft *public = find_draft(self, "PUBLIC", NULL);
    guint place = 0;
    if (public == NULL || !g_ptr_array_find(self->drafts, public, &place))
        return;
    MH_FOREACH (const MhAccountDraft, draft, self->drafts)
        if (draft->account->host != NULL)
            grant_directly(self, draft, draft->rights, public, "the target has no such role");
    g_ptr_array_remove_index(self->drafts, place);
    g_ptr_array_remove_index(self->catalog->accounts, place);
}

static GHashTable *
list_definers(const MhCatalog *catalog)
{
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (const MhObject, object, catalog->objects) {
        if (object->definition == NULL)
            continue;
        MhHead head = mh_head_parse(object);
        g_autofree char *user = mh_token_name(&head.user, object);
        g_autofree char *host = mh_token_name(&head.host, object);
        if (user != NULL)
            g_hash_table_add(labels, mh_account_label(user, host));
    }
    return labels;
}

static void
keep_one_default_role(const MhAdaptation *self, MhAccountDraft *draft, gboolean is_definer)
{
    MhRights *rights = mh_rights_new();
    guint defaults = 0;
    for (guint i = 0; i < mh_rights_count(draft->rights); i++) {
        const MhRight *right = mh_rights_at(draft->rights, i);
        gboolean is_default = right->kind == MH_RIGHT_DEFAULT_ROLE;
        defaults += (guint)is_default;
        if (!is_default || defaults == 1)
            mh_rights_add(rights, right);
        if (is_default && (defaults > 1 || is_definer))
            grant_directly(self, draft, rights, find_draft(self, right->user, right->host),
                           defaults > 1 ? "MariaDB has only one default role"
                                        : "on MariaDB a definer's roles do not count");
    }
    mh_rights_free(draft->rights);
    draft->rights = rights;
}

/* MariaDB goes on showing a default role that was dropped or revoked, and which then gives nothing. */
static gboolean
is_stale_default(const MhAdaptation *self, const MhRights *rights, MhRight right)
{
    if (!self->from_mariadb || right.kind != MH_RIGHT_DEFAULT_ROLE)
        return FALSE;
    right.kind = MH_RIGHT_ROLE;
    gboolean is_granted = mh_rights_contain(rights, &right);
    right.is_grantable = TRUE;
    return !is_granted && !mh_rights_contain(rights, &right);
}

static void
name_granted_roles(const MhAdaptation *self, MhAccountDraft *draft)
{
    MhRights *rights = mh_rights_new();
    for (guint i = 0; i < mh_rights_count(draft->rights); i++) {
        MhRight right = *mh_rights_at(draft->rights, i);
        if (is_stale_default(self, draft->rights, right))
            continue;
        if (right.kind >= MH_RIGHT_ROLE && self->changes_flavor)
            right.host = self->to_mariadb ? NULL : ANY_HOST;
        mh_rights_add(rights, &right);
    }
    mh_rights_free(draft->rights);
    draft->rights = rights;
}

/* What CREATE ROLE makes is an account that is locked, and has an expired password that is empty. */
static void
convert_role_to_mysql(const MhAccountDraft *draft)
{
    if (draft->account->host != NULL)
        return;
    draft->account->host = g_strdup(ANY_HOST);
    g_ptr_array_add(draft->login->settings, g_strdup(MH_SETTING_EXPIRED));
    g_ptr_array_add(draft->login->settings, g_strdup(MH_SETTING_LOCKED));
}

static void
convert_role_to_mariadb(const MhAccountDraft *draft)
{
    MhAccount *account = draft->account;
    gboolean is_locked = mh_login_has(draft->login, MH_SETTING_LOCKED);
    account->is_role |= is_locked && draft->login->plugin == NULL && mh_login_has(draft->login, MH_SETTING_EXPIRED);
    if (account->is_role && !is_locked)
        mh_draft_add_obstacle(draft, "it is a role and can log in too, which MariaDB does not allow. Split it into a "
                                     "role and a user on the source");
    gboolean is_reserved =
        g_ascii_strcasecmp(account->user, "PUBLIC") == 0 || g_ascii_strcasecmp(account->user, "NONE") == 0;
    if (account->is_role && is_reserved)
        mh_draft_add_obstacle(draft, "on MariaDB, PUBLIC stands for every account and NONE for no role. Give the role "
                                     "another name on the source");
    if (account->is_role)
        g_clear_pointer(&account->host, g_free);
}

static void
check_names_differ(const MhAdaptation *self)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (const MhAccountDraft, draft, self->drafts) {
        char *label = mh_account_label(draft->account->user, draft->account->host);
        const MhAccountDraft *other = g_hash_table_lookup(taken, label);
        if (other != NULL)
            mh_draft_add_obstacle(draft, "on the target it would have the name of %s. Rename one on the source",
                                  other->label);
        g_hash_table_insert(taken, label, (gpointer)draft);
    }
}

void
mh_adapt_roles(const MhAdaptation *self)
{
    guint version = mh_server_version_number(self->target);
    gboolean leaves_mysql = self->changes_flavor && self->to_mariadb;
    if (self->from_mariadb && (!self->to_mariadb || version < FIRST_MARIADB_WITH_PUBLIC))
        replace_public_role(self);
    g_autoptr(GHashTable) definers = leaves_mysql ? list_definers(self->catalog) : NULL;
    for (guint i = 0; leaves_mysql && i < self->drafts->len; i++) {
        MhAccountDraft *draft = self->drafts->pdata[i];
        keep_one_default_role(self, draft, g_hash_table_contains(definers, draft->label));
    }
    MH_FOREACH (MhAccountDraft, draft, self->drafts) {
        name_granted_roles(self, draft);
        if (leaves_mysql)
            convert_role_to_mariadb(draft);
        else if (self->changes_flavor)
            convert_role_to_mysql(draft);
        if (draft->account->is_role && !self->to_mariadb && version < FIRST_MYSQL_WITH_ROLES)
            mh_draft_add_obstacle(draft, "it is a role, and the target has no roles. Leave out --users");
    }
    check_names_differ(self);
}
