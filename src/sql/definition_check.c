/* A dump is untrusted: what the catalog calls the definition of one object must not touch another. */
#include "myhaul/bytes.h"
#include "myhaul/ddl.h"

/* Passes what may stand between CREATE and the kind of object. */
static void
skip_attributes(MhLexer *lexer)
{
    for (;;) {
        if (mh_lexer_accept(lexer, "ALGORITHM =") || mh_lexer_accept(lexer, "SQL SECURITY")) {
            mh_lexer_advance(lexer);
        } else if (mh_lexer_accept(lexer, "DEFINER =")) {
            mh_lexer_advance(lexer);
            if (mh_lexer_accept(lexer, "@"))
                mh_lexer_advance(lexer);
        } else if (!mh_lexer_accept(lexer, "AGGREGATE")) {
            return;
        }
    }
}

static gboolean
is_same_name(const MhObject *object, const char *written, const char *name)
{
    if (written == NULL)
        return FALSE;
    /* Only the server can read other character sets. The load checks at its end that the object exists. */
    if (object->charset != NULL && !mh_charset_is_utf8(object->charset) && !mh_is_ascii(name, strlen(name)))
        return !mh_is_ascii(written, strlen(written));
    if (strcmp(written, name) == 0)
        return TRUE;
    /* A trigger's text is kept as it was typed, which a server that ignores case has accepted. */
    return object->kind == MH_OBJECT_TRIGGER && g_ascii_strcasecmp(written, name) == 0;
}

static gboolean
accept_name(MhLexer *lexer, const MhObject *object, const char *name)
{
    g_autofree char *first = mh_lexer_take_name(lexer);
    if (object->kind == MH_OBJECT_DATABASE || !mh_lexer_accept(lexer, "."))
        return is_same_name(object, first, name);
    g_autofree char *second = mh_lexer_take_name(lexer);
    return is_same_name(object, first, object->database) && is_same_name(object, second, name);
}

static gboolean
creates_object(const MhObject *object)
{
    MhLexer lexer = mh_lexer_start(object->definition->str, object->definition->len, object->sql_mode);
    if (!mh_lexer_accept(&lexer, "CREATE"))
        return FALSE;
    /* MariaDB keeps these words in the text of a trigger. */
    if (object->kind == MH_OBJECT_TRIGGER)
        mh_lexer_accept(&lexer, "OR REPLACE");
    skip_attributes(&lexer);
    if (!mh_lexer_accept(&lexer, mh_object_kind_names[object->kind]))
        return FALSE;
    if (object->kind != MH_OBJECT_TABLE)
        mh_lexer_accept(&lexer, "IF NOT EXISTS");
    /* Servers skip some versioned comments, so one could show us a name that the server never sees. */
    return !lexer.in_versioned_comment && accept_name(&lexer, object, object->name);
}

gboolean
mh_definition_check(const MhObject *object, GError **error)
{
    if (!creates_object(object))
        return mh_fail(error, MH_ERROR_DAMAGED, "the definition of %s does not create that object", object->label);
    if (object->kind != MH_OBJECT_TABLE)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    g_autoptr(MhTableDef) table = mh_table_def_parse(object->definition, &cause);
    return table != NULL || mh_fail(error, MH_ERROR_DAMAGED, "%s: %s", object->label, cause->message);
}
