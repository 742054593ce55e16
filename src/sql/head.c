/* The words of a CREATE statement that say what it creates, and for whom. */
#include "myhaul/rewrite.h"

static MhToken
take_token(MhLexer *lexer)
{
    MhToken token = lexer->token;
    mh_lexer_advance(lexer);
    return token;
}

void
mh_head_take_attributes(MhLexer *lexer, MhHead *head)
{
    for (;;) {
        const char *start = lexer->token.text;
        if (mh_lexer_accept(lexer, "ALGORITHM =") || mh_lexer_accept(lexer, "SQL SECURITY")) {
            mh_lexer_advance(lexer);
        } else if (mh_lexer_accept(lexer, "DEFINER =")) {
            head->user = take_token(lexer);
            if (mh_lexer_accept(lexer, "@"))
                head->host = take_token(lexer);
            head->definer = (MhSpan){ start, lexer->token.text };
        } else if (!mh_lexer_accept(lexer, "AGGREGATE")) {
            return;
        }
    }
}

static void
take_name(MhLexer *lexer, MhToken *database, MhToken *name)
{
    *name = take_token(lexer);
    if (mh_lexer_accept(lexer, ".")) {
        *database = *name;
        *name = take_token(lexer);
    }
}

MhHead
mh_head_parse(const MhObject *object)
{
    MhHead head = { .rest = mh_lexer_start(object->definition->str, object->definition->len, object->sql_mode) };
    MhLexer *lexer = &head.rest;
    mh_lexer_accept(lexer, "CREATE");
    mh_lexer_accept(lexer, "OR REPLACE");
    mh_head_take_attributes(lexer, &head);
    mh_lexer_accept(lexer, mh_object_kind_names[object->kind]);
    mh_lexer_accept(lexer, "IF NOT EXISTS");
    take_name(lexer, &head.database, &head.name);

    if (object->kind == MH_OBJECT_TRIGGER) {
        while (!mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "ON"))
            mh_lexer_advance(lexer);
        take_name(lexer, &head.table_database, &head.table);
    }
    for (; object->kind == MH_OBJECT_EVENT && !mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "DO");
         mh_lexer_advance(lexer))
        if (mh_lexer_sees(lexer, "ENABLE"))
            head.enable = lexer->token;
    return head;
}

char *
mh_token_name(const MhToken *token, const MhObject *object)
{
    if (token->text == NULL)
        return NULL;
    g_autoptr(GString) value = mh_token_value(token);
    g_autoptr(GString) name = g_string_new(NULL);
    return mh_charset_decode(object->charset != NULL ? object->charset : "utf8mb4", value->str, value->len, name)
               ? g_strdup(name->str)
               : g_utf8_make_valid(value->str, -1);
}
