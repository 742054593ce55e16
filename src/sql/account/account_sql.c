#include "myhaul/sql/account/account_sql.h"

#include "myhaul/base/error.h"
#include "myhaul/sql/quote.h"

#define HIDDEN_SECRET "<secret>"

static gboolean
accept_part(MhLexer *lexer, const char *expected, int (*compare)(const char *, const char *))
{
    MhToken token = mh_lexer_advance(lexer);
    g_autoptr(GString) value = mh_token_value(&token);
    return strlen(value->str) == value->len && compare(value->str, expected) == 0;
}

/* Also makes sure that no second account follows. Only a comma can bring one. */
static gboolean
accept_account(MhLexer lexer, const MhAccount *account)
{
    if (!accept_part(&lexer, account->user, strcmp))
        return FALSE;
    gboolean has_host = mh_lexer_accept(&lexer, "@");
    if (has_host != (account->host != NULL) || (has_host && !accept_part(&lexer, account->host, g_ascii_strcasecmp)))
        return FALSE;
    mh_lexer_seek(&lexer, ", | ;");
    return lexer.token.kind == MH_TOKEN_END;
}

/* Comments are refused, since what a versioned one holds is read by one server and skipped by another. */
static gboolean
has_comment(const char *statement)
{
    MhLexer lexer = mh_lexer_start_string(statement);
    for (const char *gap = statement;; gap = lexer.next, mh_lexer_advance(&lexer)) {
        if (gap + strspn(gap, " ") < lexer.token.text)
            return TRUE;
        if (mh_lexer_at_end(&lexer))
            return FALSE;
    }
}

static gboolean
begins_with_account(const char *statement, const char *words, const MhAccount *account)
{
    MhLexer lexer = mh_lexer_start_string(statement);
    return !has_comment(statement) && mh_lexer_accept(&lexer, words) && accept_account(lexer, account);
}

gboolean
mh_account_is_grantee(const MhAccount *account, const char *statement)
{
    static const char *const forms[][2] = {
        { "GRANT", "TO" }, { "REVOKE", "FROM" }, { "SET DEFAULT ROLE", "FOR" }, { "SET DEFAULT ROLE", "TO" }
    };
    for (gsize i = 0; i < G_N_ELEMENTS(forms) && !has_comment(statement); i++) {
        MhLexer lexer = mh_lexer_start_string(statement);
        if (!mh_lexer_accept(&lexer, forms[i][0]))
            continue;
        while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, forms[i][1]) && !mh_lexer_sees(&lexer, ";"))
            mh_lexer_advance(&lexer);
        if (mh_lexer_accept(&lexer, forms[i][1]))
            return accept_account(lexer, account);
    }
    return FALSE;
}

static gboolean
creates_account(const MhAccount *account)
{
    if (account->definition == NULL)
        return account->host == NULL && strcmp(account->user, "PUBLIC") == 0;
    return begins_with_account(account->definition, account->host != NULL ? "CREATE USER" : "CREATE ROLE", account);
}

gboolean
mh_account_check(const MhAccount *account, GError **error)
{
    gboolean is_sound = creates_account(account);
    for (char **change = account->alterations; is_sound && change != NULL && *change != NULL; change++)
        is_sound = begins_with_account(*change, "ALTER USER", account);
    for (char **grant = account->grants; is_sound && *grant != NULL; grant++)
        is_sound = mh_account_is_grantee(account, *grant);
    g_autofree char *label = mh_account_label(account->user, account->host);
    return is_sound || mh_fail(error, MH_ERROR_DAMAGED, "a statement of %s does not concern that account alone", label);
}

gboolean
mh_account_has_secret(const MhAccount *account)
{
    MhLexer lexer = mh_lexer_start_string(account->definition);
    while (mh_lexer_seek_past(&lexer, "AS | USING | BY PASSWORD")) {
        g_autoptr(GString) value = mh_token_value(&lexer.token);
        if (lexer.token.kind == MH_TOKEN_STRING ? value->len > 0 && strcmp(value->str, HIDDEN_SECRET) != 0
                                                : g_str_has_prefix(value->str, "0x"))
            return TRUE;
    }
    return FALSE;
}

char *
mh_account_split_default_roles(MhAccount *account)
{
    MhLexer lexer = mh_lexer_start_string(account->definition);
    mh_lexer_seek(&lexer, "DEFAULT ROLE");
    const char *start = lexer.token.text;
    if (!mh_lexer_accept(&lexer, "DEFAULT ROLE"))
        return NULL;
    do
        mh_lexer_advance(&lexer);
    while (mh_lexer_accept(&lexer, "@ | ,"));

    GString *statement = g_string_append_len(g_string_new("SET "), start, lexer.token.text - start);
    mh_sql_append_account(g_string_append(statement, " TO "), account->user, account->host);
    g_autofree char *whole = account->definition;
    account->definition = g_strdup_printf("%.*s%s", (int)(start - whole), whole, lexer.token.text);
    return g_string_free(statement, FALSE);
}

void
mh_grant_find_scope(const char *statement, MhToken *database, MhToken *name, gboolean *is_routine)
{
    *database = *name = (MhToken){ 0 };
    MhLexer lexer = mh_lexer_start_string(statement);
    mh_lexer_skip_to(&lexer, "ON");
    mh_lexer_advance(&lexer);
    *is_routine = lexer.token.kind == MH_TOKEN_WORD;
    while (lexer.token.kind == MH_TOKEN_WORD)
        mh_lexer_advance(&lexer);
    MhToken first = mh_lexer_advance(&lexer);
    if (first.kind != MH_TOKEN_NAME || !mh_lexer_accept(&lexer, "."))
        return;
    *database = first;
    if (lexer.token.kind == MH_TOKEN_NAME)
        *name = lexer.token;
}
