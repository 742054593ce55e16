/* The tokens of SQL text. */
#pragma once

#include "myhaul/model/catalog.h"
#include "myhaul/sql/dialect.h"

/* A part of a statement. */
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
/* These two are for the default dialect. */
MhLexer mh_lexer_start_string(const char *text);
MhLexer mh_lexer_start_span(MhSpan span);
/* For an object's definition, in its own sql_mode and character set. */
MhLexer mh_lexer_start_definition(const MhObject *object);
/* Where the dollar-quoted code of a library, or of a routine that is not in SQL, begins. NULL for other objects. */
const char *mh_foreign_code(const MhObject *object);

/* Passes the current token, and returns it. */
MhToken mh_lexer_advance(MhLexer *self);
/* Passes one token or, standing on '(', all up to its ')'. */
void mh_lexer_skip(MhLexer *self);
gboolean mh_lexer_at_end(const MhLexer *self);

/* `words` are keywords and symbols with a space between them, and match in any case. A bar separates alternatives, of
 * which the first that matches counts: "COLLATE = | COLLATE". */

gboolean mh_lexer_sees(const MhLexer *self, const char *words);
/* Passes the words if they come next. */
gboolean mh_lexer_accept(MhLexer *self, const char *words);
/* These three move on until the words come next, or return FALSE at the end. The second passes the words too, and the
 * third does not look inside brackets. */
gboolean mh_lexer_seek(MhLexer *self, const char *words);
gboolean mh_lexer_seek_past(MhLexer *self, const char *words);
gboolean mh_lexer_skip_to(MhLexer *self, const char *words);

/* `choices` are single keywords or symbols with a space between them. The last function also looks at later tokens. */
gboolean mh_token_is_any(const MhToken *token, const char *choices);
gboolean mh_lexer_sees_any(const MhLexer *self, const char *choices);
gboolean mh_lexer_has_any(MhLexer lexer, const char *choices);

/* Passes a name, quoted or not, and returns it. NULL if something else is there. */
char *mh_lexer_take_name(MhLexer *self);
/* Passes `name` or `database`.`name`, and leaves `database` alone if there is none. FALSE if either is no name. */
gboolean mh_lexer_take_qualified(MhLexer *self, MhToken *database, MhToken *name);

/* Names joined by dots, as in `database`.`table`.`column`. */
#define MH_MOST_NAME_PARTS 3
typedef struct {
    MhToken parts[MH_MOST_NAME_PARTS];
    guint count;
} MhDottedName;

MhDottedName mh_lexer_take_dotted(MhLexer *self);

/* What a name or string stands for. The second is for text without NUL. */
GString *mh_token_value(const MhToken *token);
char *mh_token_text(const MhToken *token);

/* Whether it is a name, quoted or not. */
static inline gboolean
mh_token_is_name(const MhToken *token)
{
    return token->kind == MH_TOKEN_WORD || token->kind == MH_TOKEN_NAME;
}

/* That of a token which is zero is zero too. */
static inline MhSpan
mh_token_span(const MhToken *token)
{
    return (MhSpan){ token->text, token->text != NULL ? token->text + token->length : NULL };
}
