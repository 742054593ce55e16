/* A server prints a stored program's body as the bytes that its author sent, but parts of the head in UTF-8. Sent
 * back in the author's character set, those parts would name another object, definer or comment. */
#include "corrections.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

static const char *
head_query(MhObjectKind kind)
{
    if (kind == MH_OBJECT_TRIGGER)
        return "SELECT DEFINER, '' FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = %S AND TRIGGER_NAME = %S";
    if (kind == MH_OBJECT_EVENT)
        return "SELECT DEFINER, EVENT_COMMENT FROM information_schema.EVENTS WHERE EVENT_SCHEMA = %S"
               " AND EVENT_NAME = %S";
    if (kind == MH_OBJECT_LIBRARY)
        return "SELECT CREATOR, LIBRARY_COMMENT FROM information_schema.LIBRARIES WHERE LIBRARY_SCHEMA = %S"
               " AND LIBRARY_NAME = %S";
    return "SELECT DEFINER, ROUTINE_COMMENT FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %S"
           " AND ROUTINE_NAME = %S AND ROUTINE_TYPE = %S";
}

/* Converts the first name or string that reads `text`. */
static gboolean
convert_first(MhConn *conn, MhObject *object, const char *text, GError **error)
{
    if (text == NULL || mh_is_ascii(text, strlen(text)))
        return TRUE;
    GString *definition = object->definition;
    for (MhLexer lexer = mh_lexer_start_definition(object); lexer.token.kind != MH_TOKEN_END;
         mh_lexer_advance(&lexer)) {
        /* All before the wanted token is in the author's character set by now, but that token is still in UTF-8. */
        MhToken in_utf8 =
            mh_lexer_start(lexer.token.text, (gsize)(lexer.end - lexer.token.text), object->sql_mode).token;
        g_autofree char *value = mh_token_text(&in_utf8);
        if (strcmp(value, text) != 0)
            continue;
        g_autofree char *token = g_strndup(in_utf8.text, in_utf8.length);
        g_autofree char *converted =
            mh_conn_query_text(conn, error, "SELECT CONVERT(%S USING %s)", token, object->charset);
        if (converted == NULL)
            return FALSE;
        gssize position = in_utf8.text - definition->str;
        g_string_insert(g_string_erase(definition, position, (gssize)in_utf8.length), position, converted);
        break;
    }
    return TRUE;
}

/* The comment is printed with backslash escapes, even for a mode that has none. */
static void
requote_comment(MhObject *object, const char *comment)
{
    g_autoptr(GString) plain = g_string_new(comment);
    g_string_replace(plain, "'", "''", 0);
    g_string_append_c(g_string_prepend(plain, "COMMENT '"), '\'');
    g_autoptr(GString) escaped = g_string_new(plain->str);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_replace(escaped, "\r", "\\r", 0);
    g_string_replace(object->definition, escaped->str, plain->str, 1);
}

gboolean
mh_correct_program(MhConn *conn, MhObject *object, GError **error)
{
    gboolean needs_conversion = !mh_charset_is_utf8(object->charset) && strcmp(object->charset, "binary") != 0 &&
                                !mh_is_ascii(object->definition->str, object->definition->len);
    gboolean has_no_escapes = strstr(object->sql_mode, "NO_BACKSLASH_ESCAPES") != NULL;
    if (!needs_conversion && !has_no_escapes)
        return TRUE;

    g_autofree char *type = g_ascii_strup(mh_object_kind_names[object->kind], -1);
    g_autoptr(MhResult) head =
        mh_conn_query(conn, error, head_query(object->kind), object->database, object->name, type);
    if (head == NULL)
        return FALSE;
    mh_result_next(head);
    if (has_no_escapes && mh_result_value(head, 1).length > 0)
        requote_comment(object, mh_result_text(head, 1));
    if (!needs_conversion)
        return TRUE;
    const char *definer = mh_result_text(head, 0);
    const char *at = definer != NULL ? strrchr(definer, '@') : NULL;
    g_autofree char *user = at != NULL ? g_strndup(definer, (gsize)(at - definer)) : NULL;
    const char *parts[] = { user, object->name, object->table, mh_result_text(head, 1) };
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!convert_first(conn, object, parts[i], error))
            return FALSE;
    return TRUE;
}
