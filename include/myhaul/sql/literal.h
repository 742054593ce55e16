/* The values in other programs' INSERT statements. */
#pragma once

#include "myhaul/sql/dialect.h"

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
    gboolean has_escapes; /* the string has backslashes or doubled quotes */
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
/* As mh_unescape(), but it leaves double-byte characters whole. */
gsize mh_unescape_in(MhBytePairs pairs, char *out, const char *text, gsize length, char quote, char escape);
