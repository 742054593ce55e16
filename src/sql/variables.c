#include "myhaul/sql/variables.h"

struct MhVariables {
    GHashTable *values;
};

MhVariables *
mh_variables_new(void)
{
    MhVariables *self = g_new(MhVariables, 1);
    self->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void
mh_variables_free(MhVariables *self)
{
    g_hash_table_unref(self->values);
    g_free(self);
}

const char *
mh_variables_get(const MhVariables *self, const char *name)
{
    return g_hash_table_lookup(self->values, name);
}

static void
assign(MhVariables *self, const char *name, const char *value, GPtrArray *names)
{
    g_hash_table_insert(self->values, g_strdup(name), g_strdup(value));
    if (names != NULL)
        g_ptr_array_add(names, g_strdup(name));
}

/* A word, a name or a string. */
static char *
take_text(MhLexer *lexer)
{
    if (lexer->token.kind == MH_TOKEN_SYMBOL || mh_lexer_at_end(lexer))
        return NULL;
    MhToken token = mh_lexer_advance(lexer);
    return mh_token_text(&token);
}

static char *
take_folded(MhLexer *lexer, const char *prefix)
{
    g_autofree char *text = take_text(lexer);
    g_autofree char *name = text != NULL ? g_strconcat(prefix, text, NULL) : NULL;
    return name != NULL ? g_ascii_strdown(name, -1) : NULL;
}

/* NULL for one that is not the session's. */
static char *
take_variable(MhLexer *lexer)
{
    if (!mh_lexer_accept(lexer, "@ @") && mh_lexer_accept(lexer, "@"))
        return take_folded(lexer, "@");
    if (mh_lexer_sees_any(lexer, "GLOBAL PERSIST PERSIST_ONLY PASSWORD STATEMENT"))
        return NULL;
    if (mh_lexer_accept(lexer, "SESSION | LOCAL"))
        mh_lexer_accept(lexer, ".");
    return take_folded(lexer, "");
}

static gboolean
at_value_end(const MhLexer *lexer)
{
    return mh_lexer_at_end(lexer) || mh_lexer_sees(lexer, ", | ;");
}

/* FALSE for an expression. */
static gboolean
take_value(const MhVariables *self, MhLexer *lexer, char **value)
{
    gboolean is_known = TRUE;
    if (mh_lexer_sees(lexer, "@")) {
        g_autofree char *name = take_variable(lexer);
        is_known = name != NULL;
        *value = is_known ? g_strdup(mh_variables_get(self, name)) : NULL;
    } else if (!mh_lexer_accept(lexer, "DEFAULT")) {
        *value = take_text(lexer);
    }
    if (is_known && at_value_end(lexer))
        return TRUE;
    g_clear_pointer(value, g_free);
    mh_lexer_skip_to(lexer, ", | ;");
    return FALSE;
}

static gboolean
take_assignment(MhVariables *self, MhLexer *lexer, GPtrArray *names)
{
    if (mh_lexer_accept(lexer, "NAMES | CHARACTER SET")) {
        g_autofree char *charset = take_folded(lexer, "");
        g_autofree char *collation = mh_lexer_accept(lexer, "COLLATE") ? take_folded(lexer, "") : NULL;
        assign(self, "character_set_client", g_strcmp0(charset, "default") != 0 ? charset : NULL, names);
        assign(self, "collation_connection", collation, names);
        return at_value_end(lexer);
    }
    g_autofree char *name = take_variable(lexer);
    g_autofree char *value = NULL;
    gboolean is_assigned = name != NULL && mh_lexer_accept(lexer, "= | : =");
    gboolean is_plain = take_value(self, lexer, &value);
    g_autofree char *mode = value != NULL && g_strcmp0(name, "sql_mode") == 0 ? g_ascii_strup(value, -1) : NULL;
    if (is_assigned)
        assign(self, name, mode != NULL ? mode : value, names);
    return is_assigned && is_plain;
}

gboolean
mh_variables_set(MhVariables *self, MhLexer lexer, GPtrArray *names)
{
    gboolean is_plain = TRUE;
    do
        is_plain &= take_assignment(self, &lexer, names);
    while (mh_lexer_accept(&lexer, ","));
    mh_lexer_accept(&lexer, ";");
    return is_plain && lexer.token.kind == MH_TOKEN_END;
}
