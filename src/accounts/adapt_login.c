/* Adapts how an account logs in: passwords, TLS requirements, limits, locks and expiry. */
#include "adapt_context.h"
#include "myhaul/server/connection/errors.h"
#include "myhaul/sql/quote.h"

#define NATIVE_HASH_LENGTH 41
#define REMEDY "the account there first, with a password and no privileges: the load then gives it its grants"
#define NO_CONNECTIONS "MAX_USER_CONNECTIONS -"

/* The plugin of the other family that takes the same hash, or NULL. */
static const char *
counterpart_of(const MhLogin *login)
{
    if (login->has_others)
        return NULL;
    if (strcmp(login->plugin, MH_NATIVE_PLUGIN) == 0)
        return strlen(login->hash) == NATIVE_HASH_LENGTH ? MH_NATIVE_PLUGIN : NULL;
    if (strcmp(login->plugin, "caching_sha2_password") == 0)
        return "caching_sha2_password";
    if (strcmp(login->plugin, "unix_socket") == 0 && login->hash == NULL)
        return "auth_socket";
    return strcmp(login->plugin, "auth_socket") == 0 && login->hash == NULL ? "unix_socket" : NULL;
}

static void
adapt_password(const MhAdaptation *self, MhAccountDraft *draft)
{
    MhAccount *account = draft->account;
    MhLogin *login = draft->login;
    /* Having no password means the same under any plugin. */
    if (login->plugin == NULL) {
        draft->has_new_login |=
            account->plugin != NULL && !mh_features_has(self->features, MH_FEATURE_PLUGIN, account->plugin);
        if (draft->has_new_login)
            g_clear_pointer(&login->identified, g_free);
        return;
    }
    const char *plugin = self->changes_flavor ? counterpart_of(login) : login->plugin;
    if (plugin == NULL) {
        account->password_obstacle = g_strdup_printf("the target has no way to log in like its %s%s. Create " REMEDY,
                                                     login->plugin, login->has_others ? " with other plugins" : "");
    } else if (!mh_features_has(self->features, MH_FEATURE_PLUGIN, plugin)) {
        account->password_obstacle =
            g_strdup_printf("the target does not have the plugin %s on. Turn it on, or create " REMEDY, plugin);
    } else if (self->changes_flavor) {
        g_free(login->identified);
        login->identified =
            mh_sql(login->hash != NULL ? "IDENTIFIED WITH %S AS %S" : "IDENTIFIED WITH %S", plugin, login->hash);
    }
}

static gboolean
has_setting(const MhAdaptation *self, const MhAccount *account, const char *setting, gboolean *has, GError **error)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (gpointer)setting);
    g_autofree char *statement = mh_login_statement(&(MhLogin){ .settings = alone }, "CREATE", account);
    g_autoptr(GString) text = g_string_new(statement);
    g_autoptr(GError) failure = NULL;
    mh_conn_prepare(self->conn, text, &failure);
    *has = !g_error_matches(failure, MH_SERVER_ERROR, MH_ER_SYNTAX);
    return failure == NULL || mh_error_is_refusal(failure) || mh_propagate(&failure, error);
}

static gboolean
adapt_settings(const MhAdaptation *self, MhAccountDraft *draft, GError **error)
{
    GPtrArray *settings = draft->login->settings;
    for (guint i = settings->len; i > 0; i--) {
        const char *setting = settings->pdata[i - 1];
        gboolean is_known = TRUE;
        if (!has_setting(self, draft->account, setting, &is_known, error))
            return FALSE;
        if (is_known)
            continue;
        /* If one of these two were left out, an account that could not log in would be able to. */
        gboolean bars_logins = g_str_has_prefix(setting, NO_CONNECTIONS) || strcmp(setting, MH_SETTING_LOCKED) == 0;
        if (bars_logins && self->to_mariadb)
            mh_draft_add_obstacle(draft, "it is locked, and the target cannot lock an account");
        else
            mh_draft_note(self, draft, "%s %s", setting, bars_logins ? "becomes " MH_SETTING_LOCKED : "is left out");
        g_ptr_array_remove_index(settings, i - 1);
        if (bars_logins && !mh_login_has(draft->login, MH_SETTING_LOCKED))
            g_ptr_array_add(settings, g_strdup(MH_SETTING_LOCKED));
        draft->has_new_login = TRUE;
    }
    return TRUE;
}

gboolean
mh_adapt_login(const MhAdaptation *self, MhAccountDraft *draft, GError **error)
{
    if (draft->login->older_hash != NULL && mh_server_variable(self->target, "password_require_current") == NULL) {
        mh_draft_note(self, draft, "the older of its two passwords is left out");
        g_clear_pointer(&draft->login->older_hash, g_free);
        draft->has_new_login = TRUE;
    }
    if (!adapt_settings(self, draft, error))
        return FALSE;
    adapt_password(self, draft);
    return TRUE;
}
