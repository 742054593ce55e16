#include "myhaul/sql/dialect.h"

#include <string.h>

static gboolean
has_mode(const char *sql_mode, const char *name)
{
    gsize length = strlen(name);
    for (const char *at = strstr(sql_mode, name); at != NULL; at = strstr(at + length, name))
        if ((at == sql_mode || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[length]))
            return TRUE;
    return FALSE;
}

static MhBytePairs
pairs_of(const char *charset)
{
    static const struct {
        const char *charset;
        MhBytePairs pairs;
    } families[] = { { "sjis", MH_PAIRS_SJIS },
                     { "cp932", MH_PAIRS_SJIS },
                     { "gbk", MH_PAIRS_GBK },
                     { "gb18030", MH_PAIRS_GBK },
                     { "big5", MH_PAIRS_BIG5 } };
    for (gsize i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_ascii_strcasecmp(charset, families[i].charset) == 0)
            return families[i].pairs;
    return MH_PAIRS_NONE;
}

MhSqlDialect
mh_sql_dialect(const char *sql_mode, const char *charset)
{
    /* A script may name a combination, which only the server spells out. */
    static const char *const quoting_modes[] = {
        "ANSI_QUOTES", "ANSI", "ORACLE", "DB2", "MAXDB", "MSSQL", "POSTGRESQL"
    };
    MhSqlDialect dialect = { .pairs = charset != NULL ? pairs_of(charset) : MH_PAIRS_NONE };
    if (sql_mode == NULL)
        return dialect;
    dialect.no_backslash_escapes = has_mode(sql_mode, "NO_BACKSLASH_ESCAPES");
    for (gsize i = 0; i < G_N_ELEMENTS(quoting_modes); i++)
        dialect.ansi_quotes |= has_mode(sql_mode, quoting_modes[i]);
    return dialect;
}

gboolean
mh_sql_quotes_name(const MhSqlDialect *dialect, char quote)
{
    return quote == '`' || (quote == '"' && dialect->ansi_quotes);
}

gboolean
mh_sql_has_escapes(const MhSqlDialect *dialect, char quote)
{
    return !dialect->no_backslash_escapes && !mh_sql_quotes_name(dialect, quote);
}

static gboolean
is_within(guchar byte, guchar low, guchar high)
{
    return byte >= low && byte <= high;
}

/* The ranges are the servers' own, which matters for the raw bytes of a BLOB. */
static gboolean
is_pair(MhBytePairs pairs, guchar first, guchar second)
{
    gboolean ends_in_ascii = is_within(second, 0x40, 0x7e);
    switch (pairs) {
    case MH_PAIRS_SJIS:
        return (is_within(first, 0x81, 0x9f) || is_within(first, 0xe0, 0xfc)) &&
               (ends_in_ascii || is_within(second, 0x80, 0xfc));
    case MH_PAIRS_GBK:
        return is_within(first, 0x81, 0xfe) && (ends_in_ascii || is_within(second, 0x80, 0xfe));
    case MH_PAIRS_BIG5:
        return is_within(first, 0xa1, 0xf9) && (ends_in_ascii || is_within(second, 0xa1, 0xfe));
    default:
        return FALSE;
    }
}

const char *
mh_sql_skip_character(const MhSqlDialect *dialect, const char *at, const char *end)
{
    return at + 1 < end && is_pair(dialect->pairs, (guchar)at[0], (guchar)at[1]) ? at + 2 : at + 1;
}

/* As in the server, a backslash takes one byte with it, even the first of a pair. */
static const char *
find_quote_among_pairs(const MhSqlDialect *dialect, char quote, const char *at, const char *end)
{
    gboolean has_escapes = mh_sql_has_escapes(dialect, quote);
    while (at < end && *at != quote)
        at = has_escapes && *at == '\\' && at + 1 < end ? at + 2 : mh_sql_skip_character(dialect, at, end);
    return at < end ? at : NULL;
}

/* The next one that no backslash escapes. */
static const char *
find_quote(const MhSqlDialect *dialect, char quote, const char *at, const char *end)
{
    if (dialect->pairs != MH_PAIRS_NONE)
        return find_quote_among_pairs(dialect, quote, at, end);
    gboolean has_escapes = mh_sql_has_escapes(dialect, quote);
    for (const char *found = NULL; (found = memchr(at, quote, (gsize)(end - at))) != NULL; at = found + 1) {
        const char *backslashes = found;
        while (has_escapes && backslashes > at && backslashes[-1] == '\\')
            backslashes--;
        if ((found - backslashes) % 2 == 0)
            return found;
    }
    return NULL;
}

const char *
mh_sql_skip_quoted(const MhSqlDialect *dialect, const char *at, const char *end)
{
    const char *close = find_quote(dialect, *at, at + 1, end);
    while (close != NULL && close + 1 < end && close[1] == *at)
        close = find_quote(dialect, *at, close + 2, end);
    return close != NULL ? close + 1 : NULL;
}

static gboolean
begins(const char *at, const char *end, const char *text)
{
    gsize length = strlen(text);
    return (gsize)(end - at) >= length && memcmp(at, text, length) == 0;
}

MhCommentKind
mh_sql_comment_at(const char *at, const char *end)
{
    if (*at == '#' || (begins(at, end, "--") && (at + 2 == end || (guchar)at[2] <= ' ')))
        return MH_COMMENT_LINE;
    if (!begins(at, end, "/*"))
        return MH_COMMENT_NONE;
    return begins(at, end, "/*!") || begins(at, end, "/*M!") ? MH_COMMENT_VERSIONED : MH_COMMENT_BLOCK;
}

/* No second byte of a pair is a line end, a star or a slash. */
const char *
mh_sql_skip_comment(const char *at, const char *end)
{
    if (*at != '/')
        return memchr(at, '\n', (gsize)(end - at));
    const char *close = memmem(at + 2, (gsize)(end - at) - 2, "*/", 2);
    return close != NULL ? close + 2 : NULL;
}
