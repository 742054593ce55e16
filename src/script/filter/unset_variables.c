#include "unset_variables.h"

#include "myhaul/base/error.h"

/* NULL at the end. `*is_target` is set from an INTO up to the next FROM. */
static char *
next_variable(MhLexer *lexer, gboolean *is_target)
{
    while (!mh_lexer_at_end(lexer)) {
        *is_target = mh_lexer_sees(lexer, "INTO @") || (*is_target && !mh_lexer_sees(lexer, "FROM"));
        if (mh_lexer_accept(lexer, "@ @"))
            continue;
        gboolean is_variable = mh_lexer_sees(lexer, "@");
        mh_lexer_advance(lexer);
        if (is_variable)
            return g_ascii_strdown(lexer->token.text, (gssize)lexer->token.length);
    }
    return NULL;
}

void
mh_unset_note(GHashTable *unset, const MhScriptStatement *statement)
{
    if (statement->verb != MH_VERB_OTHER && !statement->only_reads)
        return;
    MhLexer lexer = mh_script_lexer(statement);
    gboolean is_target = FALSE;
    for (char *name = NULL; (name = next_variable(&lexer, &is_target)) != NULL;)
        g_hash_table_add(unset, name);
}

gboolean
mh_unset_check(GHashTable *unset, const MhScriptStatement *statement, GError **error)
{
    /* The body of a program runs later, in another session. */
    if (g_hash_table_size(unset) == 0 || (statement->verb == MH_VERB_CREATE && statement->is_self_contained) ||
        memchr(statement->text, '@', statement->length) == NULL)
        return TRUE;
    for (guint i = 0; i < statement->variables->len; i++)
        if (*(const char *)statement->variables->pdata[i] == '@')
            g_hash_table_remove(unset, (const char *)statement->variables->pdata[i] + 1);
    MhLexer lexer = mh_script_lexer(statement);
    for (gboolean is_target = FALSE; !mh_lexer_at_end(&lexer);) {
        g_autofree char *name = next_variable(&lexer, &is_target);
        gboolean was_unset = name != NULL && g_hash_table_remove(unset, name);
        if (was_unset && !is_target)
            return mh_fail(error, MH_ERROR_USAGE,
                           "line %" G_GUINT64_FORMAT
                           " needs @%s, which may be set by a statement that the filters leave out",
                           statement->line, name);
    }
    return TRUE;
}
