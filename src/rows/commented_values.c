#include "commented_values.h"

#include "myhaul/base/bytes.h"
#include "myhaul/model/history.h"
#include "myhaul/sql/json_sql.h"
#include "myhaul/sql/lexer.h"

static void
append_comment(GString *out, MhValue value)
{
    char *end = stpcpy(mh_string_reserve(out, 2 * value.length + strlen("/*''*/")), MH_COMMENTED_VALUE_START);
    for (gsize i = 0; i < value.length; i++) {
        /* A slash could end the comment. */
        if (value.data[i] == '/' || value.data[i] == '\'' || value.data[i] == '\\')
            *end++ = '\\';
        *end++ = value.data[i];
    }
    mh_string_advance(out, stpcpy(end, "'*/"));
}

gboolean
mh_append_commented_value(GString *out, const MhColumn *column, MhValue value)
{
    gboolean is_current_end = mh_value_is_current_end(column, value);
    if (!is_current_end && !mh_value_is_typed_json(column, value))
        return FALSE;
    /* A row is one line. No server prints these in a document, but a mask may. */
    if (memchr(value.data, '\n', value.length) != NULL || memchr(value.data, '\0', value.length) != NULL)
        return FALSE;
    gsize start = out->len;
    append_comment(out, value);
    if (is_current_end) {
        g_string_append(out, "DEFAULT");
        return TRUE;
    }
    MhJsonSql how = { 0 };
    if (mh_json_append_sql(out, value, &how))
        return TRUE;
    g_string_truncate(out, start);
    return FALSE;
}

const char *
mh_skip_commented_expression(const char *at, const char *end)
{
    if (end - at < 2 || memcmp(at, "*/", 2) != 0)
        return NULL;
    MhLexer lexer = mh_lexer_start(at + 2, (gsize)(end - at - 2), NULL);
    mh_lexer_skip_to(&lexer, ", | )");
    if (lexer.token.kind == MH_TOKEN_BROKEN)
        return NULL;
    return lexer.token.kind == MH_TOKEN_END ? end : lexer.token.text;
}
