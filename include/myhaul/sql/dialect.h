/* Where quotes and comments end. That depends on the sql_mode, and on the character set: in some, the second byte of a
 * character may look like a backslash or a backtick. */
#pragma once

#include <glib.h>

/* The families of such character sets. */
typedef enum {
    MH_PAIRS_NONE,
    MH_PAIRS_SJIS, /* and cp932 */
    MH_PAIRS_GBK,  /* and gb18030, whose longer characters have only digits for ASCII */
    MH_PAIRS_BIG5,
} MhBytePairs;

/* All zero is the default dialect. */
typedef struct {
    gboolean ansi_quotes;
    gboolean no_backslash_escapes;
    MhBytePairs pairs;
} MhSqlDialect;

/* Either may be NULL. */
MhSqlDialect mh_sql_dialect(const char *sql_mode, const char *charset);
gboolean mh_sql_quotes_name(const MhSqlDialect *dialect, char quote);
/* Whether a backslash escapes within this kind of quote. */
gboolean mh_sql_has_escapes(const MhSqlDialect *dialect, char quote);

/* In all of these, `at` is before `end`, and the text needs no NUL. */

/* Past one byte, or past both of a pair. */
const char *mh_sql_skip_character(const MhSqlDialect *dialect, const char *at, const char *end);
/* `at` is an opening quote. Returns the place past the closing one, or NULL if that lies beyond `end`. */
const char *mh_sql_skip_quoted(const MhSqlDialect *dialect, const char *at, const char *end);

typedef enum {
    MH_COMMENT_NONE,
    MH_COMMENT_LINE,
    MH_COMMENT_BLOCK,
    MH_COMMENT_VERSIONED, /* whose text is SQL */
} MhCommentKind;

MhCommentKind mh_sql_comment_at(const char *at, const char *end);
/* `at` begins a comment. Returns the place of its line end, or past its closing mark; NULL if that is beyond `end`. */
const char *mh_sql_skip_comment(const char *at, const char *end);
