#include "myhaul/sql/json_text.h"

#include "myhaul/base/bytes.h"

#define OPAQUE_PREFIX "\"base64:type"
/* The server's parser multiplies the digits by a power of ten, which is exact only while a double holds both. */
#define MOST_EXACT_DIGITS 15
#define LARGEST_EXACT_POWER 22

MhJsonToken
mh_json_start(MhValue document)
{
    return (MhJsonToken){ .text = { document.data, 0 }, .end = document.data + document.length };
}

static inline const char *
skip_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return at > start ? at : NULL;
}

static inline const char *
skip_number(const char *at, const char *end, MhJsonTokenKind *kind)
{
    *kind = MH_JSON_INTEGER;
    at = skip_digits(at + (*at == '-'), end);
    if (at != NULL && at < end && *at == '.') {
        *kind = MH_JSON_FRACTION;
        at = skip_digits(at + 1, end);
    }
    if (at != NULL && at < end && (*at == 'e' || *at == 'E')) {
        *kind = MH_JSON_FRACTION;
        gboolean has_sign = at + 1 < end && (at[1] == '-' || at[1] == '+');
        at = skip_digits(at + 1 + has_sign, end);
    }
    return at;
}

static inline const char *
skip_string(const char *at, const char *end)
{
    for (at++; at < end; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return NULL;
}

static const char *
skip_word(const char *at, const char *end)
{
    const char *word = *at == 't' ? "true" : *at == 'f' ? "false" : "null";
    gsize length = strlen(word);
    return (gsize)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

gboolean
mh_json_advance(MhJsonToken *token)
{
    const char *end = token->end;
    const char *start = token->text.data + token->text.length;
    guint tabs = 0;
    for (; start < end && (*start == ' ' || *start == ',' || *start == ':' || *start == '\t'); start++)
        tabs += *start == '\t';
    if (start == end) {
        token->kind = MH_JSON_END;
        return FALSE;
    }
    const char *after = start + 1;
    if (*start == '"') {
        after = skip_string(start, end);
        token->kind = after != NULL && after < end && *after == ':' ? MH_JSON_KEY : MH_JSON_STRING;
    } else if (*start == '{' || *start == '[') {
        token->kind = *start == '{' ? MH_JSON_OBJECT : MH_JSON_ARRAY;
    } else if (*start == '}' || *start == ']') {
        token->kind = MH_JSON_CLOSE;
    } else if (*start == '-' || g_ascii_isdigit(*start)) {
        after = skip_number(start, end, &token->kind);
    } else {
        after = skip_word(start, end);
        token->kind = MH_JSON_WORD;
    }
    if (after == NULL) {
        token->kind = MH_JSON_BROKEN;
        return FALSE;
    }
    token->text = (MhValue){ start, (gsize)(after - start) };
    token->mark = (MhJsonMark)MIN(tabs, MH_JSON_AS_ITS_TWIN);
    return TRUE;
}

/* In `shape`, a 0 stands for any digit. */
static gboolean
has_shape(const char *text, gsize length, const char *shape)
{
    if (length != strlen(shape))
        return FALSE;
    for (gsize i = 0; i < length; i++)
        if (shape[i] == '0' ? !g_ascii_isdigit(text[i]) : text[i] != shape[i])
            return FALSE;
    return TRUE;
}

MhJsonLook
mh_json_look(MhValue string)
{
    if (string.length > strlen(OPAQUE_PREFIX) && memcmp(string.data, OPAQUE_PREFIX, strlen(OPAQUE_PREFIX)) == 0)
        return MH_JSON_LOOKS_OPAQUE;
    const char *text = string.data + 1;
    gsize length = string.length - 2;
    if (has_shape(text, length, "0000-00-00"))
        return MH_JSON_LOOKS_DATE;
    if (has_shape(text, length, "0000-00-00 00:00:00.000000"))
        return MH_JSON_LOOKS_DATETIME;
    gsize sign = *text == '-';
    gboolean is_time = has_shape(text + sign, length - sign, "00:00:00.000000") ||
                       has_shape(text + sign, length - sign, "000:00:00.000000");
    return is_time ? MH_JSON_LOOKS_TIME : MH_JSON_LOOKS_PLAIN;
}

GString *
mh_json_opaque_bytes(MhValue string, guint *column_type)
{
    const char *start = string.data + strlen(OPAQUE_PREFIX);
    g_autoptr(GString) text = g_string_new_len(start, (gssize)(string.length - strlen(OPAQUE_PREFIX)));
    char *colon = NULL;
    *column_type = (guint)MIN(g_ascii_strtoull(text->str, &colon, 10), G_MAXUINT8);
    /* The decoder passes over all that is not of its alphabet, but would take the letter of a line break's escape. */
    for (char *escape = strchr(colon, '\\'); escape != NULL; escape = strchr(escape + 1, '\\'))
        if (escape[1] == 'n')
            escape[1] = ' ';
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(colon, &length);
    return g_string_new_len((const char *)bytes, (gssize)length);
}

gboolean
mh_json_parses_as_unsigned(MhValue integer)
{
    static const char first[] = "4294967296";
    return *integer.data != '-' &&
           (integer.length > strlen(first) ||
            (integer.length == strlen(first) && memcmp(integer.data, first, integer.length) >= 0));
}

gboolean
mh_json_is_ambiguous(const MhJsonToken *token)
{
    return token->kind == MH_JSON_INTEGER || token->kind == MH_JSON_FRACTION ||
           (token->kind == MH_JSON_STRING && mh_json_look(token->text) != MH_JSON_LOOKS_PLAIN);
}

/* `more_digits` are to be appended to it. */
static gboolean
parses_exactly(MhValue number, guint more_digits)
{
    const char *at = number.data + (*number.data == '-');
    const char *end = number.data + number.length;
    guint digits = 0;
    gint64 power = 0;
    for (gboolean is_fraction = FALSE; at < end && *at != 'e' && *at != 'E'; at++) {
        digits += *at != '.' && (digits > 0 || *at != '0');
        power -= is_fraction;
        is_fraction |= *at == '.';
    }
    if (at < end) {
        g_autofree char *exponent = g_strndup(at + 1, MIN((gsize)(end - at - 1), 8));
        power += g_ascii_strtoll(exponent, NULL, 10);
    }
    return digits + more_digits <= MOST_EXACT_DIGITS && ABS(power) <= LARGEST_EXACT_POWER;
}

static gboolean
is_named(MhValue type, const char *name)
{
    return type.length == strlen(name) && memcmp(type.data, name, type.length) == 0;
}

static void
append_marked(GString *out, MhJsonMark mark, MhValue text)
{
    char *end = mh_string_reserve(out, mark + text.length);
    memset(end, '\t', mark);
    mh_string_advance(out, mh_copy_short(end + mark, text.data, text.length));
}

static gboolean
append_number(GString *out, const MhJsonToken *token, MhValue type)
{
    gboolean is_integer = token->kind == MH_JSON_INTEGER;
    gboolean is_unsigned = is_named(type, "UNSIGNED INTEGER");
    if (is_integer && (is_unsigned || is_named(type, "INTEGER"))) {
        gboolean is_as_parsed = is_unsigned == mh_json_parses_as_unsigned(token->text);
        append_marked(out, is_as_parsed ? MH_JSON_UNMARKED : MH_JSON_AS_IT_LOOKS, token->text);
    } else if (is_named(type, "DOUBLE")) {
        /* MySQL 5.7 prints 1.0 as 1. With the point, it reads as it does on later servers, and stays a DOUBLE. */
        gboolean is_exact = parses_exactly(token->text, is_integer ? 1 : 0);
        append_marked(out, is_exact ? MH_JSON_UNMARKED : MH_JSON_AS_IT_LOOKS, token->text);
        if (is_integer)
            g_string_append(out, ".0");
    } else if (is_named(type, "DECIMAL")) {
        append_marked(out, MH_JSON_AS_ITS_TWIN, token->text);
    } else {
        return FALSE;
    }
    return TRUE;
}

/* MySQL 5.7 breaks the lines of base64 with bare line feeds, which are not JSON. */
static void
append_opaque(GString *out, MhValue text)
{
    g_string_append_c(out, '\t');
    for (gsize i = 0; i < text.length; i++) {
        if (text.data[i] == '\n')
            g_string_append(out, "\\n");
        else
            g_string_append_c(out, text.data[i]);
    }
}

gboolean
mh_json_append_typed(GString *out, const MhJsonToken *token, MhValue type)
{
    if (token->kind != MH_JSON_STRING)
        return append_number(out, token, type);
    if (is_named(type, "STRING"))
        append_marked(out, MH_JSON_UNMARKED, token->text);
    else if (is_named(type, "TIMESTAMP"))
        append_marked(out, MH_JSON_AS_ITS_TWIN, token->text);
    else if (is_named(type, "DATE") || is_named(type, "TIME") || is_named(type, "DATETIME"))
        append_marked(out, MH_JSON_AS_IT_LOOKS, token->text);
    else if (is_named(type, "BLOB") || is_named(type, "BIT") || is_named(type, "OPAQUE"))
        append_opaque(out, token->text);
    else
        return FALSE;
    return TRUE;
}

gboolean
mh_column_is_json(const MhColumn *column)
{
    return column->encoding == MH_ENCODING_PARSED && strcmp(column->type, "json") == 0;
}

gboolean
mh_value_is_typed_json(const MhColumn *column, MhValue value)
{
    return value.data != NULL && mh_column_is_json(column) && memchr(value.data, '\t', value.length) != NULL;
}

void
mh_json_append_plain(GString *out, MhValue document)
{
    char *end = mh_string_reserve(out, document.length);
    for (gsize i = 0; i < document.length; i++)
        if (document.data[i] != '\t')
            *end++ = document.data[i];
    mh_string_advance(out, end);
}

gboolean
mh_json_parses_exactly(MhValue document)
{
    if (memchr(document.data, '\t', document.length) != NULL)
        return FALSE;
    for (MhJsonToken token = mh_json_start(document); mh_json_advance(&token);)
        if (token.kind == MH_JSON_FRACTION && !parses_exactly(token.text, 0))
            return FALSE;
    return TRUE;
}

gboolean
mh_json_looks_lossy(MhValue document)
{
    for (MhJsonToken token = mh_json_start(document); mh_json_advance(&token);) {
        MhValue text = token.text;
        /* No integer has this many digits, and a double never prints as 1.50. */
        if (token.kind == MH_JSON_INTEGER && text.length >= 20)
            return TRUE;
        if (token.kind == MH_JSON_FRACTION && (!parses_exactly(text, 0) || text.data[text.length - 1] == '0'))
            return TRUE;
    }
    return FALSE;
}
