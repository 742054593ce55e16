#include "myhaul/sql/literal.h"

static inline const char *
skip_blanks(const char *at, const char *end)
{
    while (at < end && g_ascii_isspace(*at))
        at++;
    return at;
}

static inline const char *
skip_word(const char *at, const char *end)
{
    while (at < end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    return at;
}

/* NULL unless `text` stands at `at`, in any case. */
static const char *
skip_text(const char *at, const char *end, const char *text)
{
    gsize length = strlen(text);
    return at != NULL && (gsize)(end - at) >= length && g_ascii_strncasecmp(at, text, length) == 0
               ? skip_blanks(at + length, end)
               : NULL;
}

static const char *
scan_string(MhLiteral *self, const MhSqlDialect *dialect, const char *at, const char *end)
{
    const char *after = mh_sql_quotes_name(dialect, *at) ? NULL : mh_sql_skip_quoted(dialect, at, end);
    if (after == NULL)
        return NULL;
    self->kind = MH_LITERAL_STRING;
    self->quote = *at;
    self->text = at + 1;
    self->length = (gsize)(after - at) - 2;
    self->has_escapes =
        memchr(self->text, '\\', self->length) != NULL || memchr(self->text, self->quote, self->length) != NULL;
    return after;
}

static const char *
scan_number(MhLiteral *self, const char *at, const char *end)
{
    self->kind = MH_LITERAL_NUMBER;
    self->text = at;
    at += *at == '-';
    if (at == end || !g_ascii_isdigit(*at))
        return NULL;
    while (at < end && (g_ascii_isdigit(*at) || *at == '.'))
        at++;
    if (end - at > 1 && g_ascii_tolower(*at) == 'e') {
        at += at[1] == '-' || at[1] == '+' ? 2 : 1;
        while (at < end && g_ascii_isdigit(*at))
            at++;
    }
    self->length = (gsize)(at - self->text);
    return at;
}

/* 0xff, x'ff', 0b01 or b'01'. `at` is past the first two characters. */
static const char *
scan_digits(MhLiteral *self, MhLiteralKind kind, gboolean is_quoted, const char *at, const char *end)
{
    self->kind = kind;
    self->text = at;
    while (at < end && (kind == MH_LITERAL_HEX ? g_ascii_isxdigit(*at) : *at == '0' || *at == '1'))
        at++;
    self->length = (gsize)(at - self->text);
    if (is_quoted)
        return at < end && *at == '\'' ? at + 1 : NULL;
    return self->length > 0 ? at : NULL;
}

static const char *
scan_plain(MhLiteral *self, const MhSqlDialect *dialect, const char *at, const char *end)
{
    if (at == NULL || at == end)
        return NULL;
    if (*at == '\'' || *at == '"')
        return scan_string(self, dialect, at, end);
    gboolean is_quoted = end - at > 1 && at[1] == '\'';
    int base = is_quoted ? g_ascii_tolower(*at) : end - at > 1 && *at == '0' ? at[1] : 0;
    if (base == 'x' || base == 'b')
        return scan_digits(self, base == 'x' ? MH_LITERAL_HEX : MH_LITERAL_BITS, is_quoted, at + 2, end);
    return *at == '-' || g_ascii_isdigit(*at) ? scan_number(self, at, end) : skip_text(at, end, "NULL");
}

static const char *
scan_charset(MhLiteral *self, const char *at, const char *end)
{
    if (at == NULL)
        return NULL;
    self->charset = at;
    self->charset_length = (gsize)(skip_word(at, end) - at);
    return skip_blanks(at + self->charset_length, end);
}

const char *
mh_literal_scan_in(MhLiteral *self, const MhSqlDialect *dialect, const char *at, const char *end)
{
    *self = (MhLiteral){ .kind = MH_LITERAL_NULL };
    at = skip_blanks(at, end);
    gboolean is_converted = at < end && *at == 'C';
    if (is_converted)
        at = skip_text(at, end, "CONVERT(");
    if (at != NULL && at < end && *at == '_')
        at = scan_charset(self, at + 1, end);
    at = scan_plain(self, dialect, at, end);
    if (at != NULL)
        at = skip_blanks(at, end);
    return is_converted ? skip_text(scan_charset(self, skip_text(at, end, "USING"), end), end, ")") : at;
}

const char *
mh_literal_scan(MhLiteral *self, const char *at, const char *end)
{
    return mh_literal_scan_in(self, &(MhSqlDialect){ 0 }, at, end);
}

gsize
mh_unescape(char *out, const char *text, gsize length, char quote, char escape)
{
    return mh_unescape_in(MH_PAIRS_NONE, out, text, length, quote, escape);
}

gsize
mh_unescape_in(MhBytePairs pairs, char *out, const char *text, gsize length, char quote, char escape)
{
    static const char letters[] = "0bnrtZ";
    static const char meanings[] = "\0\b\n\r\t\x1a";
    const MhSqlDialect dialect = { .pairs = pairs };
    char *start = out;
    for (const char *end = text + length; text < end; text++) {
        char byte = *text;
        if (pairs != MH_PAIRS_NONE && mh_sql_skip_character(&dialect, text, end) == text + 2) {
            *out++ = byte;
            byte = *++text;
        } else if (byte != '\0' && text + 1 < end && (byte == escape || (byte == quote && text[1] == quote))) {
            const char *letter = byte == escape && text[1] != '\0' ? strchr(letters, text[1]) : NULL;
            /* In SQL these keep their backslash, for LIKE. */
            if (quote != '\0' && (text[1] == '%' || text[1] == '_'))
                *out++ = byte;
            byte = *(letter != NULL ? &meanings[letter - letters] : text + 1);
            text++;
        }
        *out++ = byte;
    }
    return (gsize)(out - start);
}
