/* Takes the accounts apart, has each part adapted, and writes their statements for the target. */
#include "adaptation.h"
#include "myhaul/sql/quote.h"

static void
add_obstacle(MhAccount *account, const char *sentence)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (char **earlier = account->obstacles; earlier != NULL && *earlier != NULL; earlier++)
        g_strv_builder_add(all, *earlier);
    g_strv_builder_add(all, sentence);
    g_strfreev(account->obstacles);
    account->obstacles = g_strv_builder_end(all);
}

void
mh_adapted_account_obstruct(const MhAdaptedAccount *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *sentence = g_strdup_printf("%s: %s", draft->label, reason);
    add_obstacle(draft->account, sentence);
}

void
mh_adapted_account_note(const MhAdaptation *self, const MhAdaptedAccount *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *change = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (self->translates)
        mh_log(self->log, MH_LOG_INFO, "%s: %s", draft->label, change);
    else if (!mh_adaptation_crosses(self))
        mh_adapted_account_obstruct(draft, "it needs --translate, with which %s", change);
}

static MhAdaptedAccount *
draft_new(const MhAdaptation *self, MhAccount *account)
{
    g_autoptr(GError) failure = NULL;
    MhAdaptedAccount *draft = g_new(MhAdaptedAccount, 1);
    *draft = (MhAdaptedAccount){ account, mh_account_label(account->user, account->host), mh_login_parse(account),
                                 mh_adaptation_crosses(self), mh_rights_parse(account->grants, &failure) };
    if (draft->rights == NULL) {
        mh_adapted_account_obstruct(draft, "%s", failure->message);
        draft->rights = mh_rights_new();
    }
    if (mh_adaptation_crosses(self) && !self->translates)
        add_obstacle(account, "MySQL and MariaDB take each other's accounts only with --translate");
    return draft;
}

static void
draft_free(gpointer data)
{
    MhAdaptedAccount *draft = data;
    g_free(draft->label);
    mh_login_free(draft->login);
    mh_rights_free(draft->rights);
    g_free(draft);
}

static gboolean
write_grants(const MhAdaptation *self, const MhAdaptedAccount *draft, const MhRights *rights, GStrv *grants,
             GError **error)
{
    g_autoptr(MhRights) adapted = mh_adapt_privileges(self, draft, rights, error);
    if (adapted == NULL)
        return FALSE;
    g_strfreev(*grants);
    *grants = mh_rights_grant(adapted, draft->account, self->to_mariadb);
    return TRUE;
}

/* Those on the names before a rename have the same privileges as the others, of which all has been said. */
static gboolean
write_former_grants(const MhAdaptation *self, const MhAdaptedAccount *draft, GError **error)
{
    g_autoptr(MhRights) rights = mh_rights_parse(draft->account->former_grants, NULL);
    g_autoptr(MhAccount) stand_in = mh_account_copy(draft->account);
    MhAdaptation silent = *self;
    silent.translates = FALSE;
    return rights == NULL || write_grants(&silent, &(MhAdaptedAccount){ stand_in, .label = draft->label }, rights,
                                          &draft->account->former_grants, error);
}

static void
write_login(const MhAdaptedAccount *draft)
{
    MhAccount *account = draft->account;
    g_clear_pointer(&account->definition, g_free);
    g_clear_pointer(&account->alterations, g_strfreev);
    if (account->host == NULL) {
        account->definition = mh_sql("CREATE ROLE %N", account->user);
        return;
    }
    account->definition = mh_login_statement(draft->login, "CREATE", account);
    account->alterations = mh_login_alterations(draft->login, account);
}

static gboolean
adapt_account(const MhAdaptation *self, MhAdaptedAccount *draft, GError **error)
{
    if (draft->account->host != NULL && !mh_adapt_login(self, draft, error))
        return FALSE;
    if (draft->has_new_login)
        write_login(draft);
    return write_grants(self, draft, draft->rights, &draft->account->grants, error) &&
           write_former_grants(self, draft, error);
}

gboolean
mh_accounts_adapt(MhCatalog *catalog, MhConn *conn, gboolean translates, MhLog *log, GError **error)
{
    if (catalog->accounts == NULL)
        return TRUE;
    g_autoptr(MhPrivileges) privileges = mh_privileges_read(conn, error);
    if (privileges == NULL)
        return FALSE;
    g_autoptr(MhFeatures) features = mh_features_new(conn);
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(draft_free);
    const MhAdaptation self = { .catalog = catalog,
                                .conn = conn,
                                .target = mh_conn_server(conn),
                                .features = features,
                                .privileges = privileges,
                                .log = log,
                                .translates = translates,
                                .from_mariadb = strcmp(catalog->origin.flavor, "mariadb") == 0,
                                .to_mariadb = mh_server_is_mariadb(mh_conn_server(conn)),
                                .drafts = drafts };
    for (guint i = 0; i < catalog->accounts->len; i++)
        g_ptr_array_add(drafts, draft_new(&self, catalog->accounts->pdata[i]));
    mh_adapt_roles(&self);
    for (guint i = 0; i < drafts->len; i++)
        if (!adapt_account(&self, drafts->pdata[i], error))
            return FALSE;
    return mh_features_check(features, error);
}
