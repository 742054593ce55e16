#include "unset_variables.h"

struct MhUnset {
    GHashTable *names; /* in lower case */
};

MhUnset *
mh_unset_new(void)
{
    MhUnset *self = g_new(MhUnset, 1);
    self->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return self;
}

void
mh_unset_free(MhUnset *self)
{
    g_hash_table_unref(self->names);
    g_free(self);
}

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
mh_unset_note(MhUnset *self, const MhScriptStatement *statement)
{
    if (statement->verb != MH_VERB_OTHER && !statement->only_reads)
        return;
    MhLexer lexer = mh_script_lexer(statement);
    gboolean is_target = FALSE;
    for (char *name = NULL; (name = next_variable(&lexer, &is_target)) != NULL;)
        g_hash_table_add(self->names, name);
}

gboolean
mh_unset_check(MhUnset *self, const MhScriptStatement *statement, GError **error)
{
    /* The body of a program runs later, in another session. */
    if (g_hash_table_size(self->names) == 0 || (statement->verb == MH_VERB_CREATE && statement->is_local) ||
        memchr(statement->text, '@', statement->length) == NULL)
        return TRUE;
    for (guint i = 0; i < statement->variables->len; i++)
        if (*(const char *)statement->variables->pdata[i] == '@')
            g_hash_table_remove(self->names, (const char *)statement->variables->pdata[i] + 1);
    MhLexer lexer = mh_script_lexer(statement);
    for (gboolean is_target = FALSE; !mh_lexer_at_end(&lexer);) {
        g_autofree char *name = next_variable(&lexer, &is_target);
        if (name != NULL && g_hash_table_remove(self->names, name) && !is_target)
            return mh_fail(error, MH_ERROR_USAGE,
                           "line %" G_GUINT64_FORMAT
                           " needs @%s, which may be set by a statement that the filters leave out",
                           statement->line, name);
    }
    return TRUE;
}
