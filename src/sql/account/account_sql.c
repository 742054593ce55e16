#include "myhaul/sql/account_sql.h"

#include "myhaul/base/error.h"
#include "myhaul/sql/quote.h"

#define HIDDEN_SECRET "<secret>"

static MhLexer
lexer_on(const char *statement)
{
    return mh_lexer_start(statement, strlen(statement), NULL);
}

static gboolean
accept_part(MhLexer *lexer, const char *expected, int (*compare)(const char *, const char *))
{
    g_autoptr(GString) value = mh_token_value(&lexer->token);
    mh_lexer_advance(lexer);
    return strlen(value->str) == value->len && compare(value->str, expected) == 0;
}

/* Also makes sure that no second account follows. Only a comma can bring one. */
static gboolean
accept_account(MhLexer lexer, const MhAccount *account)
{
    if (!accept_part(&lexer, account->user, strcmp) || mh_lexer_accept(&lexer, "@") != (account->host != NULL) ||
        (account->host != NULL && !accept_part(&lexer, account->host, g_ascii_strcasecmp)))
        return FALSE;
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, ",") && !mh_lexer_sees(&lexer, ";"))
        mh_lexer_advance(&lexer);
    return lexer.token.kind == MH_TOKEN_END;
}

/* What a versioned comment holds, one server reads and another skips. */
static gboolean
has_comment(const char *statement)
{
    MhLexer lexer = lexer_on(statement);
    for (const char *gap = statement;; gap = lexer.next, mh_lexer_advance(&lexer)) {
        if (gap + strspn(gap, " ") < lexer.token.text)
            return TRUE;
        if (mh_lexer_at_end(&lexer))
            return FALSE;
    }
}

gboolean
mh_account_is_grantee(const MhAccount *account, const char *statement)
{
    static const char *const forms[][2] = {
        { "GRANT", "TO" }, { "REVOKE", "FROM" }, { "SET DEFAULT ROLE", "FOR" }, { "SET DEFAULT ROLE", "TO" }
    };
    for (gsize i = 0; i < G_N_ELEMENTS(forms) && !has_comment(statement); i++) {
        MhLexer lexer = lexer_on(statement);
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
    MhLexer lexer = lexer_on(account->definition);
    return !has_comment(account->definition) &&
           mh_lexer_accept(&lexer, account->host != NULL ? "CREATE USER" : "CREATE ROLE") &&
           accept_account(lexer, account);
}

static gboolean
alters_account(const MhAccount *account, const char *statement)
{
    MhLexer lexer = lexer_on(statement);
    return !has_comment(statement) && mh_lexer_accept(&lexer, "ALTER USER") && accept_account(lexer, account);
}

gboolean
mh_account_check(const MhAccount *account, GError **error)
{
    gboolean is_sound = creates_account(account);
    for (char **change = account->alterations; is_sound && change != NULL && *change != NULL; change++)
        is_sound = alters_account(account, *change);
    for (char **grant = account->grants; is_sound && *grant != NULL; grant++)
        is_sound = mh_account_is_grantee(account, *grant);
    g_autofree char *label = mh_account_label(account->user, account->host);
    return is_sound || mh_fail(error, MH_ERROR_DAMAGED, "a statement of %s does not concern that account alone", label);
}

gboolean
mh_account_has_secret(const MhAccount *account)
{
    for (MhLexer lexer = lexer_on(account->definition); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        MhLexer ahead = lexer;
        if (!mh_lexer_accept(&ahead, "AS") && !mh_lexer_accept(&ahead, "USING") &&
            !mh_lexer_accept(&ahead, "BY PASSWORD"))
            continue;
        g_autoptr(GString) value = mh_token_value(&ahead.token);
        if (ahead.token.kind == MH_TOKEN_STRING ? value->len > 0 && strcmp(value->str, HIDDEN_SECRET) != 0
                                                : g_str_has_prefix(value->str, "0x"))
            return TRUE;
    }
    return FALSE;
}

char *
mh_account_split_default_roles(MhAccount *account)
{
    MhLexer lexer = lexer_on(account->definition);
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "DEFAULT ROLE"))
        mh_lexer_advance(&lexer);
    const char *start = lexer.token.text;
    if (!mh_lexer_accept(&lexer, "DEFAULT ROLE"))
        return NULL;
    do
        mh_lexer_advance(&lexer);
    while (mh_lexer_accept(&lexer, "@") || mh_lexer_accept(&lexer, ","));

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
    MhLexer lexer = lexer_on(statement);
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_accept(&lexer, "ON"))
        mh_lexer_skip(&lexer);
    *is_routine = lexer.token.kind == MH_TOKEN_WORD;
    while (lexer.token.kind == MH_TOKEN_WORD)
        mh_lexer_advance(&lexer);
    MhToken first = lexer.token;
    mh_lexer_advance(&lexer);
    if (first.kind != MH_TOKEN_NAME || !mh_lexer_accept(&lexer, "."))
        return;
    *database = first;
    if (lexer.token.kind == MH_TOKEN_NAME)
        *name = lexer.token;
}
