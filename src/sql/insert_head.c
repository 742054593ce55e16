#include "myhaul/sql/insert_head.h"

static gboolean
take_columns(MhInsertHead *self, MhLexer *lexer)
{
    self->columns = g_ptr_array_new_with_free_func(g_free);
    if (mh_lexer_accept(lexer, ")"))
        return TRUE;
    do {
        char *name = mh_lexer_take_name(lexer);
        if (name == NULL)
            return FALSE;
        g_ptr_array_add(self->columns, name);
    } while (mh_lexer_accept(lexer, ","));
    return mh_lexer_accept(lexer, ")");
}

gboolean
mh_insert_head_parse(MhInsertHead *self, MhLexer lexer)
{
    *self = (MhInsertHead){ .duplicates = MH_DUPLICATES_FAIL };
    if (mh_lexer_accept(&lexer, "REPLACE"))
        self->duplicates = MH_DUPLICATES_REPLACE;
    else if (!mh_lexer_accept(&lexer, "INSERT"))
        return FALSE;
    mh_lexer_accept(&lexer, "DELAYED | LOW_PRIORITY | HIGH_PRIORITY");
    if (mh_lexer_accept(&lexer, "IGNORE"))
        self->duplicates = MH_DUPLICATES_IGNORE;
    mh_lexer_accept(&lexer, "INTO");
    if (!mh_lexer_take_qualified(&lexer, &self->database, &self->table))
        return FALSE;
    if (mh_lexer_accept(&lexer, "(") && !take_columns(self, &lexer))
        return FALSE;
    self->rows = lexer.next;
    return mh_lexer_sees_any(&lexer, "VALUES VALUE") && !lexer.in_versioned_comment;
}

int
mh_insert_head_place(const MhInsertHead *self, const char *column)
{
    for (guint i = 0; self->columns != NULL && i < self->columns->len; i++)
        if (g_ascii_strcasecmp(self->columns->pdata[i], column) == 0)
            return (int)i;
    return -1;
}

void
mh_insert_head_clear(MhInsertHead *self)
{
    g_clear_pointer(&self->columns, g_ptr_array_unref);
}
