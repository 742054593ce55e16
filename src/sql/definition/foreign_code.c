/* Libraries and routines in a language other than SQL. */
#include "myhaul/sql/head.h"
#include "myhaul/sql/references.h"
#include "myhaul/sql/uses.h"

const char *
mh_foreign_code(const MhObject *object)
{
    const GString *text = object->definition;
    gboolean may_have_code =
        object->kind == MH_OBJECT_LIBRARY || object->kind == MH_OBJECT_FUNCTION || object->kind == MH_OBJECT_PROCEDURE;
    if (!may_have_code || text->len == 0 || text->str[text->len - 1] != '$')
        return NULL;
    const char *tag = memrchr(text->str, '$', text->len - 1);
    if (tag == NULL)
        return NULL;
    /* The server chooses a tag that the code does not hold, and prints the opening one at the start of a line. */
    g_autofree char *opening = g_strconcat("\nAS ", tag, NULL);
    const char *line = g_strrstr_len(text->str, tag - text->str, opening);
    return line != NULL ? line + strlen("\nAS ") : NULL;
}

GArray *
mh_library_references(const MhObject *routine)
{
    GArray *references = g_array_new(FALSE, FALSE, sizeof(MhReference));
    MhLexer lexer = mh_head_parse(routine).rest;
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_accept(&lexer, "USING ("))
        mh_lexer_skip(&lexer);
    for (gboolean has_more = !mh_lexer_at_end(&lexer); has_more; has_more = mh_lexer_accept(&lexer, ",")) {
        MhReference reference = { MH_REFERENCE_PROGRAM, .name = lexer.token };
        mh_lexer_advance(&lexer);
        if (mh_lexer_accept(&lexer, ".")) {
            reference.database = reference.name;
            reference.name = lexer.token;
            reference.is_qualified = TRUE;
            mh_lexer_advance(&lexer);
        }
        g_array_append_val(references, reference);
        if (mh_lexer_accept(&lexer, "AS"))
            mh_lexer_advance(&lexer);
    }
    return references;
}
