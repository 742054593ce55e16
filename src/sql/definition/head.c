/* The words of a CREATE statement that say what it creates, and for whom. */
#include "myhaul/sql/head.h"
#include "myhaul/sql/charset.h"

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
            else
                mh_lexer_accept(lexer, "( )"); /* of CURRENT_USER */
            head->definer = (MhSpan){ start, lexer->token.text };
        } else if (mh_lexer_accept(lexer, "JSON RELATIONAL DUALITY") || mh_lexer_accept(lexer, "JSON DUALITY")) {
            head->is_duality_view = TRUE;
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

/* What follows the kind of object. */
static void
take_names(MhHead *head, MhObjectKind kind)
{
    MhLexer *lexer = &head->rest;
    if (!mh_lexer_accept(lexer, "IF NOT EXISTS"))
        mh_lexer_accept(lexer, "IF EXISTS");
    take_name(lexer, &head->database, &head->name);

    if (kind == MH_OBJECT_TRIGGER && !mh_lexer_at_end(lexer)) {
        while (!mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "ON"))
            mh_lexer_advance(lexer);
        take_name(lexer, &head->table_database, &head->table);
    }
    for (; kind == MH_OBJECT_EVENT && !mh_lexer_at_end(lexer) && !mh_lexer_accept(lexer, "DO"); mh_lexer_advance(lexer))
        if (mh_lexer_sees(lexer, "ENABLE"))
            head->enable = lexer->token;
}

MhHead
mh_head_parse(const MhObject *object)
{
    MhHead head = { .rest = mh_lexer_start_definition(object) };
    mh_lexer_accept(&head.rest, "CREATE");
    mh_lexer_accept(&head.rest, "OR REPLACE");
    mh_head_take_attributes(&head.rest, &head);
    mh_lexer_accept(&head.rest, mh_object_kind_names[object->kind]);
    take_names(&head, object->kind);
    return head;
}

gboolean
mh_subject_parse(MhSubject *self, MhLexer lexer)
{
    *self = (MhSubject){ .replaces = mh_lexer_accept(&lexer, "OR REPLACE") };
    mh_head_take_attributes(&lexer, &self->head);
    /* Backwards, since "package body" begins with "package". */
    int kind = mh_lexer_accept(&lexer, "SCHEMA") ? MH_OBJECT_DATABASE : MH_OBJECT_KINDS;
    for (int i = MH_OBJECT_KINDS - 1; i >= 0 && kind == MH_OBJECT_KINDS; i--)
        if (mh_lexer_accept(&lexer, mh_object_kind_names[i]))
            kind = i;
    if (kind == MH_OBJECT_KINDS)
        return FALSE;
    self->kind = (MhObjectKind)kind;
    self->head.rest = lexer;
    self->is_conditional = mh_lexer_sees(&lexer, "IF NOT EXISTS");
    take_names(&self->head, self->kind);
    return self->head.name.kind == MH_TOKEN_WORD || self->head.name.kind == MH_TOKEN_NAME;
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
