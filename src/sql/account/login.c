#include "myhaul/sql/account/login.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/lexer.h"
#include "myhaul/sql/quote.h"

#define LIMITS                                                                                                         \
    "MAX_QUERIES_PER_HOUR MAX_UPDATES_PER_HOUR MAX_CONNECTIONS_PER_HOUR MAX_USER_CONNECTIONS MAX_STATEMENT_TIME"
#define CERTIFICATE_PARTS "ISSUER SUBJECT CIPHER"
#define OPTIONS "REQUIRE WITH PASSWORD ACCOUNT FAILED_LOGIN_ATTEMPTS PASSWORD_LOCK_TIME ATTRIBUTE RETAIN"
#define REQUIRE "REQUIRE "

static gboolean
starts_setting(const MhLexer *lexer)
{
    return mh_lexer_at_end(lexer) || mh_lexer_sees_any(lexer, OPTIONS " " LIMITS " " CERTIFICATE_PARTS);
}

static char *
text_up_to(const char *start, const MhLexer *lexer)
{
    return g_strchomp(g_strndup(start, (gsize)(lexer->token.text - start)));
}

static char *
take_value(MhLexer *lexer)
{
    MhToken token = mh_lexer_advance(lexer);
    g_autofree char *text = mh_token_text(&token);
    GString *bytes = token.kind == MH_TOKEN_WORD && g_str_has_prefix(text, "0x") ? mh_hex_decode(text + 2) : NULL;
    return bytes != NULL ? g_string_free(bytes, FALSE) : g_steal_pointer(&text);
}

static void
take_identified(MhLogin *self, MhLexer *lexer)
{
    static const char *const of_passwords[] = { MH_NATIVE_PLUGIN, "caching_sha2_password", "sha256_password", NULL };
    const char *start = lexer->token.text;
    gboolean is_native = mh_lexer_accept(lexer, "IDENTIFIED BY PASSWORD");
    if (!is_native && !mh_lexer_accept(lexer, "IDENTIFIED WITH | IDENTIFIED VIA"))
        return;
    self->plugin = is_native ? g_strdup(MH_NATIVE_PLUGIN) : take_value(lexer);
    if (is_native || mh_lexer_accept(lexer, "AS | USING"))
        self->hash = take_value(lexer);
    self->has_others = !starts_setting(lexer);
    while (mh_lexer_accept(lexer, "IDENTIFIED WITH") || !starts_setting(lexer))
        mh_lexer_advance(lexer);
    self->identified = text_up_to(start, lexer);
    if (self->hash == NULL && !self->has_others && g_strv_contains(of_passwords, self->plugin))
        g_clear_pointer(&self->plugin, g_free);
}

static void
take_settings(MhLogin *self, MhLexer *lexer)
{
    while (!mh_lexer_at_end(lexer)) {
        if (mh_lexer_accept(lexer, "WITH | REQUIRE"))
            continue;
        gboolean is_tls = mh_lexer_sees_any(lexer, "NONE SSL X509 " CERTIFICATE_PARTS);
        const char *start = lexer->token.text;
        if (!mh_lexer_accept(lexer, "PASSWORD REQUIRE"))
            mh_lexer_advance(lexer);
        while (!starts_setting(lexer))
            mh_lexer_advance(lexer);
        g_autofree char *text = text_up_to(start, lexer);
        if (strcmp(text, "NONE") != 0 && strcmp(text, "ACCOUNT UNLOCK") != 0 && !g_str_has_suffix(text, " DEFAULT"))
            g_ptr_array_add(self->settings, g_strconcat(is_tls ? REQUIRE : "", text, NULL));
    }
}

static MhLogin *
parse_statement(const char *statement)
{
    MhLogin *self = g_new0(MhLogin, 1);
    self->settings = g_ptr_array_new_with_free_func(g_free);
    MhLexer lexer = mh_lexer_start_string(statement);
    if (!mh_lexer_accept(&lexer, "CREATE USER | ALTER USER"))
        return self;
    do
        mh_lexer_advance(&lexer);
    while (mh_lexer_accept(&lexer, "@"));
    take_identified(self, &lexer);
    take_settings(self, &lexer);
    return self;
}

MhLogin *
mh_login_parse(const MhAccount *account)
{
    MhLogin *self = parse_statement(account->definition != NULL ? account->definition : "");
    for (char **statement = account->alterations; statement != NULL && *statement != NULL; statement++) {
        g_autoptr(MhLogin) change = parse_statement(*statement);
        if (self->older_hash == NULL)
            self->older_hash = g_strdup(change->hash);
        for (guint i = 0; change->identified == NULL && i < change->settings->len; i++)
            if (!mh_login_has(self, change->settings->pdata[i]))
                g_ptr_array_add(self->settings, g_strdup(change->settings->pdata[i]));
    }
    return self;
}

void
mh_login_free(MhLogin *self)
{
    mh_login_forget_password(self);
    g_ptr_array_unref(self->settings);
    g_free(self);
}

gboolean
mh_login_has(const MhLogin *self, const char *setting)
{
    return g_ptr_array_find_with_equal_func(self->settings, setting, g_str_equal, NULL);
}

void
mh_login_forget_password(MhLogin *self)
{
    g_clear_pointer(&self->identified, g_free);
    g_clear_pointer(&self->plugin, g_free);
    g_clear_pointer(&self->hash, g_free);
    g_clear_pointer(&self->older_hash, g_free);
    self->has_others = FALSE;
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(self->settings, MH_SETTING_EXPIRED, g_str_equal, &index))
        g_ptr_array_remove_index(self->settings, index);
}

/* One statement cannot say both that a password has expired and how long the next will last. */
static gboolean
has_to_follow(const MhLogin *self, const char *setting)
{
    return g_str_has_prefix(setting, MH_SETTING_EXPIRED " ") && mh_login_has(self, MH_SETTING_EXPIRED);
}

static GString *
start_statement(const char *verb, const MhAccount *account)
{
    GString *out = g_string_new(verb);
    mh_sql_append_account(g_string_append(out, " USER "), account->user, account->host);
    return out;
}

char *
mh_login_statement(const MhLogin *self, const char *verb, const MhAccount *account)
{
    g_autoptr(GString) tls = g_string_new(NULL);
    g_autoptr(GString) limits = g_string_new(NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    MH_FOREACH (const char, setting, self->settings) {
        if (g_str_has_prefix(setting, REQUIRE))
            mh_sql_append(tls, " %s", tls->len > 0 ? setting + strlen(REQUIRE) : setting);
        else if (g_str_has_prefix(setting, "MAX_"))
            mh_sql_append(limits, "%s %s", limits->len > 0 ? "" : " WITH", setting);
        else if (!has_to_follow(self, setting))
            mh_sql_append(options, " %s", setting);
    }
    GString *out = start_statement(verb, account);
    if (self->identified != NULL)
        mh_sql_append(out, " %s", self->identified);
    mh_sql_append(out, "%s%s%s", tls->str, limits->str, options->str);
    return g_string_free(out, FALSE);
}

GStrv
mh_login_alterations(const MhLogin *self, const MhAccount *account)
{
    g_autoptr(GString) start = start_statement("ALTER", account);
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    if (self->older_hash != NULL && self->hash != NULL) {
        g_ptr_array_add(statements, mh_sql("%s IDENTIFIED WITH %S AS %S", start->str, self->plugin, self->older_hash));
        g_ptr_array_add(statements, mh_sql("%s IDENTIFIED WITH %S AS %S RETAIN CURRENT PASSWORD", start->str,
                                           self->plugin, self->hash));
        /* A change of the password has ended its expiry. */
        if (mh_login_has(self, MH_SETTING_EXPIRED))
            g_ptr_array_add(statements, mh_sql("%s %s", start->str, MH_SETTING_EXPIRED));
    }
    for (guint i = 0; i < self->settings->len; i++)
        if (has_to_follow(self, self->settings->pdata[i]))
            g_ptr_array_add(statements, mh_sql("%s %s", start->str, (const char *)self->settings->pdata[i]));
    if (statements->len == 0)
        return NULL;
    g_ptr_array_add(statements, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&statements), FALSE);
}
