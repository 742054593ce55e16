/* SQL text: tokens, names and literals. */
#pragma once

#include "myhaul/model/chunk.h"
#include "myhaul/sql/dialect.h"
#include "myhaul/base/error.h"

/* Under this mode a server takes all that another has held. */
#define MH_SQL_MODE "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"

typedef enum {
    MH_TOKEN_END,
    MH_TOKEN_WORD, /* a keyword, a bare name, or a number */
    MH_TOKEN_NAME, /* a quoted name */
    MH_TOKEN_STRING,
    MH_TOKEN_SYMBOL, /* one character */
    MH_TOKEN_BROKEN, /* a quote or comment that is never closed */
} MhTokenKind;

typedef struct {
    MhTokenKind kind;
    const char *text; /* within the statement, quotes included */
    gsize length;
    gboolean has_escapes; /* a backslash in it escapes */
    MhBytePairs pairs;
} MhToken;

/* Skips comments, but reads what a versioned comment holds. Copy it to look ahead. */
typedef struct {
    MhToken token; /* the current one */
    const char *next;
    const char *end;
    MhSqlDialect dialect;
    gboolean in_versioned_comment;
    const char *foreign_code; /* where the rest is one string, in another language; or NULL */
} MhLexer;

/* Borrows `text`, and stands on its first token. */
MhLexer mh_lexer_start_in(const char *text, gsize length, MhSqlDialect dialect);
/* For text in UTF-8. `sql_mode` may be NULL. */
MhLexer mh_lexer_start(const char *text, gsize length, const char *sql_mode);
/* For an object's definition, in its own sql_mode and character set. */
MhLexer mh_lexer_start_definition(const MhObject *object);
void mh_lexer_advance(MhLexer *self);
gboolean mh_lexer_at_end(const MhLexer *self);
/* Whether these space-separated words and symbols come next, in any case. */
gboolean mh_lexer_sees(const MhLexer *self, const char *words);
/* Likewise, and passes them if so. */
gboolean mh_lexer_accept(MhLexer *self, const char *words);
/* Whether the token is one of these space-separated words, in any case. */
gboolean mh_lexer_sees_any(const MhLexer *self, const char *words);
/* Whether it, or any token after it, is. */
gboolean mh_lexer_has_any(MhLexer lexer, const char *words);
/* Passes a name, quoted or not, and returns it. NULL if something else is there. */
char *mh_lexer_take_name(MhLexer *self);
/* Passes one token or, standing on '(', all up to its ')'. */
void mh_lexer_skip(MhLexer *self);
/* What a name or string stands for. */
GString *mh_token_value(const MhToken *token);

typedef enum {
    MH_LITERAL_NULL,
    MH_LITERAL_NUMBER,
    MH_LITERAL_STRING,
    MH_LITERAL_HEX,
    MH_LITERAL_BITS,
} MhLiteralKind;

/* A value as dump programs write it. */
typedef struct {
    MhLiteralKind kind;
    const char *text; /* without quotes and prefixes */
    gsize length;
    char quote;           /* of a string */
    gboolean has_escapes; /* likewise: backslashes, or doubled quotes */
    const char *charset;  /* of an introducer or a CONVERT around it, or NULL */
    gsize charset_length;
} MhLiteral;

/* Much faster than a lexer, for text with no comments. Returns the end of the literal and of the blanks after it, or
 * NULL if none stands at `at`. */
const char *mh_literal_scan_in(MhLiteral *self, const MhSqlDialect *dialect, const char *at, const char *end);
/* In the usual dialect. */
const char *mh_literal_scan(MhLiteral *self, const char *at, const char *end);
/* Resolves backslashes and doubled quotes, and returns the new length. `out` may be `text`. `quote` and `escape` may
 * be NUL, for none. */
gsize mh_unescape(char *out, const char *text, gsize length, char quote, char escape);
/* Likewise, and leaves pairs of bytes whole. */
gsize mh_unescape_in(MhBytePairs pairs, char *out, const char *text, gsize length, char quote, char escape);

void mh_sql_append_name(GString *out, const char *name);
/* A quoted string, for a session that has backslash escapes. */
void mh_sql_append_string(GString *out, const char *data, gsize length);
/* X'…', with an introducer unless `charset` is NULL. */
void mh_sql_append_hex(GString *out, const char *charset, const char *data, gsize length);
/* `a`,`b` */
void mh_sql_append_columns(GString *out, const GPtrArray *columns);
/* Like printf, with only these: %s text as it is, %N a name, %S a string, %O an MhObject, %U a guint64. */
char *mh_sql(const char *format, ...);
void mh_sql_append(GString *out, const char *format, ...);
void mh_sql_append_valist(GString *out, const char *format, va_list arguments);
/* `user`@`host`, or `role` */
void mh_sql_append_account(GString *out, const char *user, const char *host);
/* Makes the name of a trigger or a constraint, which is unique in a database, the table's own: "t_check" of t becomes
 * "copy_check", and "check" becomes "check_copy". `old_table` may be NULL. */
char *mh_name_for_table(const char *name, const char *old_table, const char *new_table);

gboolean mh_charset_is_utf8(const char *charset);
/* These two take a server's name for a character set, and append to `out`. They fail on what has no exact match. */
gboolean mh_charset_decode(const char *charset, const char *data, gsize length, GString *out);
gboolean mh_charset_encode(const char *charset, const char *utf8, GString *out);
/* Both steps, for text that may hold NUL. */
gboolean mh_charset_convert(const char *from, const char *to, const char *data, gsize length, GString *out);

/* The rows of a table with a key in [lower, upper). Everything is borrowed, and all but `table` may be NULL. */
typedef struct {
    const MhObject *table;
    GStrv lower;
    GStrv upper;
    const char *partition;
    const char *condition; /* further SQL that the rows satisfy */
    gboolean stillborn;    /* of a history, the versions that lasted no time, in place of all others */
} MhRange;

/* " FROM … WHERE …", in a form that the server reads as one stretch of the key's index. */
void mh_sql_append_range(GString *out, const MhRange *range);
/* " ORDER BY …", or nothing for a table without a key. */
void mh_sql_append_key_order(GString *out, const MhObject *table, gboolean reversed);
/* The condition that the key is at or after `bound`, in key order. `bound` may have fewer parts than the key. */
void mh_sql_append_key_from(GString *out, const MhObject *table, GStrv bound);
/* The literal for one part of a bound. */
void mh_sql_append_bound_part(GString *out, const MhColumn *column, const char *part);
/* For people: "(a, b) from (1, 'x') up to (5, 'y')". */
char *mh_range_describe(const MhRange *range);
