/* The tokens of SQL text. */
#pragma once

#include "myhaul/model/catalog.h"
#include "myhaul/sql/dialect.h"

/* A stretch of a statement. */
typedef struct {
    const char *start;
    const char *end;
} MhSpan;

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

static inline MhSpan
mh_token_span(const MhToken *token)
{
    return (MhSpan){ token->text, token->text + token->length };
}
