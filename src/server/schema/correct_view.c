/* A server can print a view in words that it would not take back. */
#include "corrections.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/edits.h"
#include "myhaul/sql/quote.h"

#define LONGEST_COLUMN_NAME 64

static gboolean
is_valid_column_name(const char *name)
{
    return *name != '\0' && !g_str_has_suffix(name, " ") && g_utf8_strlen(name, -1) <= LONGEST_COLUMN_NAME;
}

static char *
make_name(const MhObject *view, guint *number)
{
    for (;;) {
        g_autofree char *name = g_strdup_printf("Name_exp_%u", ++*number);
        if (memmem(view->definition->str, view->definition->len, name, strlen(name)) == NULL)
            return g_steal_pointer(&name);
    }
}

/* A column of a derived table that has no name gets the text of its expression, whatever that is. The view's own
 * columns always have valid names, so no query sees the change. */
static gboolean
rename_derived_columns(MhObject *view, GError **error)
{
    g_autoptr(GHashTable) new_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    guint number = 0;
    for (MhLexer lexer = mh_head_parse(view).rest; !mh_lexer_at_end(&lexer);) {
        gboolean follows_as = mh_lexer_sees(&lexer, "AS");
        mh_lexer_advance(&lexer);
        g_autofree char *name =
            follows_as && lexer.token.kind == MH_TOKEN_NAME ? mh_token_name(&lexer.token, view) : NULL;
        if (name != NULL && !is_valid_column_name(name) && !g_hash_table_contains(new_names, name))
            g_hash_table_insert(new_names, g_steal_pointer(&name), make_name(view, &number));
    }

    g_autoptr(MhEdits) edits = mh_edits_new();
    for (MhLexer lexer = mh_head_parse(view).rest; !mh_lexer_at_end(&lexer);) {
        gboolean is_column = mh_lexer_sees(&lexer, ".") || mh_lexer_sees(&lexer, "BY");
        mh_lexer_advance(&lexer);
        g_autofree char *name = lexer.token.kind == MH_TOKEN_NAME ? mh_token_name(&lexer.token, view) : NULL;
        const char *new_name = name != NULL ? g_hash_table_lookup(new_names, name) : NULL;
        if (new_name != NULL) {
            mh_edits_replace(edits, mh_token_span(&lexer.token), "%N", new_name);
        } else if (name != NULL && is_column && view->broken && !is_valid_column_name(name)) {
            g_set_error(error, MH_UNDUMPABLE_ERROR, 0,
                        "it does not work, and no statement can create it: it uses the column `%s`", name);
            return FALSE;
        }
    }
    mh_edits_commit(edits, view);
    return TRUE;
}

static gboolean
has_lost_letters(const MhToken *token)
{
    return token->text != NULL && memchr(token->text, '?', token->length) != NULL;
}

/* Its connection's collation stays, and brings the strings back into their character set. */
static gboolean
convert_to_utf8(MhObject *view, GError **error)
{
    g_autoptr(MhEdits) edits = mh_edits_new();
    gboolean has_introducer = FALSE;
    for (MhLexer lexer = mh_lexer_start_definition(view); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        const MhToken *token = &lexer.token;
        gboolean is_raw = has_introducer && token->kind == MH_TOKEN_STRING;
        has_introducer = token->kind == MH_TOKEN_WORD && *token->text == '_';
        if (is_raw || mh_is_ascii(token->text, token->length))
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        if (!mh_charset_decode(view->charset, token->text, token->length, text)) {
            g_set_error(error, MH_UNDUMPABLE_ERROR, 0, "its character set, %s, cannot spell its name or its definer",
                        view->charset);
            return FALSE;
        }
        mh_edits_replace(edits, mh_token_span(token), "%s", text->str);
    }
    mh_edits_commit(edits, view);
    g_free(view->charset);
    view->charset = g_strdup("utf8mb4");
    return TRUE;
}

/* The head too is printed in the author's character set, with '?' for what that lacks. */
static gboolean
correct_head(MhConn *conn, MhObject *view, GError **error)
{
    MhHead head = mh_head_parse(view);
    if (mh_charset_is_utf8(view->charset) || (!has_lost_letters(&head.name) && !has_lost_letters(&head.user)))
        return TRUE;
    g_autofree char *definer = mh_conn_query_text(
        conn, error, "SELECT DEFINER FROM information_schema.VIEWS WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S",
        view->database, view->name);
    if (definer == NULL || !convert_to_utf8(view, error))
        return FALSE;
    head = mh_head_parse(view);
    g_autoptr(MhEdits) edits = mh_edits_new();
    mh_edits_replace(edits, mh_token_span(&head.name), "%N", view->name);
    char *at = strrchr(definer, '@');
    if (at != NULL) {
        *at = '\0';
        mh_edits_replace(edits, mh_token_span(&head.user), "%N", definer);
    }
    mh_edits_commit(edits, view);
    return TRUE;
}

gboolean
mh_correct_view(MhConn *conn, MhObject *view, GError **error)
{
    if (!correct_head(conn, view, error))
        return FALSE;
    return rename_derived_columns(view, error);
}

gboolean
mh_compose_view(MhConn *conn, MhObject *view, GError **error)
{
    g_autoptr(MhResult) row =
        mh_conn_query(conn, error,
                      "SELECT DEFINER, SECURITY_TYPE, VIEW_DEFINITION, CHECK_OPTION, COLLATION_CONNECTION"
                      " FROM information_schema.VIEWS WHERE TABLE_SCHEMA = %S AND TABLE_NAME = %S",
                      view->database, view->name);
    if (row == NULL)
        return FALSE;
    const char *at =
        mh_result_next(row) && mh_result_value(row, 2).length > 0 ? strrchr(mh_result_text(row, 0), '@') : NULL;
    if (at == NULL) {
        g_set_error(error, MH_UNDUMPABLE_ERROR, 0, "the server does not print it, as it uses a database that is gone");
        return FALSE;
    }
    g_autofree char *user = g_strndup(mh_result_text(row, 0), (gsize)(at - mh_result_text(row, 0)));
    view->definition = g_string_new(NULL);
    mh_sql_append(view->definition, "CREATE ALGORITHM=UNDEFINED DEFINER=%N@%N SQL SECURITY %s VIEW %N AS %s", user,
                  at + 1, mh_result_text(row, 1), view->name, mh_result_text(row, 2));
    if (strcmp(mh_result_text(row, 3), "NONE") != 0)
        mh_sql_append(view->definition, " WITH %s CHECK OPTION", mh_result_text(row, 3));
    view->charset = g_strdup("utf8mb4");
    view->collation = g_strdup(mh_result_text(row, 4));
    view->broken = TRUE;
    view->definition_flaw = g_strdup("the server does not print it, as it uses a database that is gone. Its query is "
                                     "in the dump, but not its ALGORITHM");
    return rename_derived_columns(view, error);
}
