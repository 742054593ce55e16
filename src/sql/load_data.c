#include "myhaul/sql/load_data.h"
#include "myhaul/sql/lexer.h"

void
mh_load_data_free(MhLoadData *self)
{
    g_free(self->file);
    g_free(self->table);
    g_free(self->charset);
    g_string_free(self->field_end, TRUE);
    g_string_free(self->line_start, TRUE);
    g_string_free(self->line_end, TRUE);
    g_clear_pointer(&self->columns, g_ptr_array_unref);
    g_array_unref(self->uses);
    g_free(self);
}

/* Leaves `value` as it is unless the clause comes next. A clause without a string stays unread, and so fails the parse.
 */
static void
take_clause(MhLexer *lexer, const char *words, GString *value)
{
    MhLexer ahead = *lexer;
    if (!mh_lexer_accept(&ahead, words) || ahead.token.kind != MH_TOKEN_STRING)
        return;
    g_autoptr(GString) text = mh_token_value(&ahead.token);
    g_string_append_len(g_string_truncate(value, 0), text->str, (gssize)text->len);
    mh_lexer_advance(&ahead);
    *lexer = ahead;
}

static gboolean
take_syntax(MhLoadData *self, MhLexer *lexer)
{
    g_autoptr(GString) quote = g_string_new(NULL);
    g_autoptr(GString) escape = g_string_new("\\");
    if (mh_lexer_accept(lexer, "FIELDS")) {
        take_clause(lexer, "TERMINATED BY", self->field_end);
        take_clause(lexer, "ENCLOSED BY", quote);
        take_clause(lexer, "OPTIONALLY ENCLOSED BY", quote);
        take_clause(lexer, "ESCAPED BY", escape);
    }
    if (mh_lexer_accept(lexer, "LINES")) {
        take_clause(lexer, "STARTING BY", self->line_start);
        take_clause(lexer, "TERMINATED BY", self->line_end);
    }
    if (mh_lexer_accept(lexer, "IGNORE")) {
        g_autofree char *count = mh_lexer_take_name(lexer);
        if (count == NULL || !g_ascii_string_to_unsigned(count, 10, 0, G_MAXUINT, &self->skipped_lines, NULL) ||
            !mh_lexer_accept(lexer, "LINES"))
            return FALSE;
    }
    self->quote = *quote->str;
    self->escape = *escape->str;
    return quote->len <= 1 && escape->len <= 1 && self->field_end->len > 0 && self->line_end->len > 0;
}

static gboolean
take_assignment(MhLoadData *self, MhLexer *lexer, const GPtrArray *variables)
{
    static const struct {
        const char *before;
        const char *after;
        MhFieldUse use;
    } forms[] = {
        { "= @", "", MH_USE_AS_IT_IS },
        { "= UNHEX ( @", ")", MH_USE_FROM_HEX },
        { "= CAST ( @", "AS UNSIGNED )", MH_USE_AS_NUMBER },
        { "= CONVERT ( @", "USING UTF8MB4 )", MH_USE_AS_UTF8 },
    };
    g_autofree char *column = mh_lexer_take_name(lexer);
    for (gsize i = 0; column != NULL && i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *variable = mh_lexer_accept(lexer, forms[i].before) ? mh_lexer_take_name(lexer) : NULL;
        for (guint k = 0; variable != NULL && k < variables->len; k++) {
            if (g_strcmp0(variables->pdata[k], variable) != 0 || self->columns->pdata[k] != NULL)
                continue;
            self->columns->pdata[k] = g_steal_pointer(&column);
            g_array_index(self->uses, MhFieldUse, k) = forms[i].use;
            return mh_lexer_accept(lexer, forms[i].after);
        }
    }
    return FALSE;
}

static gboolean
take_columns(MhLoadData *self, MhLexer *lexer)
{
    /* For each field, the name of the variable that takes it, or NULL. */
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    self->columns = g_ptr_array_new_with_free_func(g_free);
    do {
        gboolean is_variable = mh_lexer_accept(lexer, "@");
        char *name = mh_lexer_take_name(lexer);
        if (name == NULL)
            return FALSE;
        g_ptr_array_add(self->columns, is_variable ? NULL : name);
        g_ptr_array_add(variables, is_variable ? name : NULL);
    } while (mh_lexer_accept(lexer, ","));
    g_array_set_size(self->uses, self->columns->len);
    if (!mh_lexer_accept(lexer, ")"))
        return FALSE;
    for (gboolean has_more = mh_lexer_accept(lexer, "SET"); has_more; has_more = mh_lexer_accept(lexer, ","))
        if (!take_assignment(self, lexer, variables))
            return FALSE;
    return TRUE;
}

MhLoadData *
mh_load_data_parse(const char *text, gsize length, const char *sql_mode)
{
    g_autoptr(MhLoadData) self = g_new(MhLoadData, 1);
    *self = (MhLoadData){ .field_end = g_string_new("\t"),
                          .line_start = g_string_new(NULL),
                          .line_end = g_string_new("\n"),
                          .uses = g_array_new(FALSE, TRUE, sizeof(MhFieldUse)) };
    MhLexer lexer = mh_lexer_start(text, length, sql_mode);
    g_autoptr(GString) file = g_string_new(NULL);
    take_clause(&lexer, "LOAD DATA LOCAL INFILE", file);
    self->file = g_strdup(file->str);
    self->replaces = mh_lexer_accept(&lexer, "REPLACE");
    if (file->len == 0 || !mh_lexer_accept(&lexer, "INTO TABLE"))
        return NULL;
    self->table = mh_lexer_take_name(&lexer);
    gboolean names_charset = mh_lexer_accept(&lexer, "CHARACTER SET");
    if (names_charset)
        self->charset = mh_lexer_take_name(&lexer);
    if (self->table == NULL || (names_charset && self->charset == NULL) || !take_syntax(self, &lexer))
        return NULL;
    if (mh_lexer_accept(&lexer, "(") && !take_columns(self, &lexer))
        return NULL;
    return lexer.token.kind == MH_TOKEN_END ? g_steal_pointer(&self) : NULL;
}
