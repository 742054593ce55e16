#include "myhaul/sql/lexer.h"
#include "myhaul/sql/literal.h"
#include "myhaul/sql/uses.h"

static gboolean
starts_with(const MhLexer *self, const char *prefix)
{
    gsize length = strlen(prefix);
    return (gsize)(self->end - self->next) >= length && memcmp(self->next, prefix, length) == 0;
}

/* FALSE on a comment that is never closed. */
static gboolean
skip_blanks(MhLexer *self)
{
    while (self->next < self->end) {
        if (g_ascii_isalpha(*self->next) || *self->next == '`')
            return TRUE;
        MhCommentKind comment = mh_sql_comment_at(self->next, self->end);
        if (g_ascii_isspace(*self->next) || *self->next == '\v') {
            self->next++;
        } else if (comment == MH_COMMENT_VERSIONED) {
            self->next += self->next[2] == '!' ? 3 : 4;
            while (self->next < self->end && g_ascii_isdigit(*self->next))
                self->next++;
            self->in_versioned_comment = TRUE;
        } else if (comment != MH_COMMENT_NONE) {
            const char *after = mh_sql_skip_comment(self->next, self->end);
            if (after == NULL && comment == MH_COMMENT_BLOCK)
                return FALSE;
            self->next = after != NULL ? after : self->end;
        } else if (self->in_versioned_comment && starts_with(self, "*/")) {
            self->next += 2;
            self->in_versioned_comment = FALSE;
        } else {
            break;
        }
    }
    return self->next < self->end || !self->in_versioned_comment;
}

static gboolean
is_word_byte(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar)c >= 0x80;
}

static MhTokenKind
scan_quoted(MhLexer *self)
{
    char quote = *self->next;
    const char *after = mh_sql_skip_quoted(&self->dialect, self->next, self->end);
    self->token.has_escapes = mh_sql_has_escapes(&self->dialect, quote);
    self->next = after != NULL ? after : self->end;
    if (after == NULL)
        return MH_TOKEN_BROKEN;
    return mh_sql_quotes_name(&self->dialect, quote) ? MH_TOKEN_NAME : MH_TOKEN_STRING;
}

void
mh_lexer_advance(MhLexer *self)
{
    gboolean whole = skip_blanks(self);
    self->token = (MhToken){ .kind = MH_TOKEN_END, .text = self->next, .pairs = self->dialect.pairs };
    if (!whole) {
        self->token.kind = MH_TOKEN_BROKEN;
        self->next = self->end;
    } else if (self->next == self->end) {
        return;
    } else if (self->next == self->foreign_code) {
        self->token.kind = MH_TOKEN_STRING;
        self->next = self->end;
    } else if (*self->next == '`' || *self->next == '\'' || *self->next == '"') {
        self->token.kind = scan_quoted(self);
    } else if (is_word_byte(*self->next)) {
        self->token.kind = MH_TOKEN_WORD;
        while (self->next < self->end && is_word_byte(*self->next))
            self->next = mh_sql_skip_character(&self->dialect, self->next, self->end);
    } else {
        self->token.kind = MH_TOKEN_SYMBOL;
        self->next++;
    }
    self->token.length = (gsize)(self->next - self->token.text);
}

MhLexer
mh_lexer_start_in(const char *text, gsize length, MhSqlDialect dialect)
{
    MhLexer self = { .next = text, .end = text + length, .dialect = dialect };
    mh_lexer_advance(&self);
    return self;
}

MhLexer
mh_lexer_start(const char *text, gsize length, const char *sql_mode)
{
    return mh_lexer_start_in(text, length, mh_sql_dialect(sql_mode, NULL));
}

MhLexer
mh_lexer_start_definition(const MhObject *object)
{
    MhLexer self = mh_lexer_start_in(object->definition->str, object->definition->len,
                                     mh_sql_dialect(object->sql_mode, object->charset));
    self.foreign_code = mh_foreign_code(object);
    return self;
}

gboolean
mh_lexer_at_end(const MhLexer *self)
{
    return self->token.kind == MH_TOKEN_END || self->token.kind == MH_TOKEN_BROKEN;
}

gboolean
mh_lexer_accept(MhLexer *self, const char *words)
{
    MhLexer ahead = *self;
    while (*words != '\0') {
        gsize length = strcspn(words, " ");
        if ((ahead.token.kind != MH_TOKEN_WORD && ahead.token.kind != MH_TOKEN_SYMBOL) ||
            ahead.token.length != length || g_ascii_strncasecmp(ahead.token.text, words, length) != 0)
            return FALSE;
        mh_lexer_advance(&ahead);
        words += length + (words[length] == ' ');
    }
    *self = ahead;
    return TRUE;
}

gboolean
mh_lexer_sees(const MhLexer *self, const char *words)
{
    MhLexer ahead = *self;
    return mh_lexer_accept(&ahead, words);
}

gboolean
mh_lexer_sees_any(const MhLexer *self, const char *words)
{
    const MhToken *token = &self->token;
    for (gsize length = 0; token->kind == MH_TOKEN_WORD && *words != '\0'; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == token->length && g_ascii_strncasecmp(words, token->text, length) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean
mh_lexer_has_any(MhLexer lexer, const char *words)
{
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees_any(&lexer, words))
        mh_lexer_advance(&lexer);
    return !mh_lexer_at_end(&lexer);
}

char *
mh_lexer_take_name(MhLexer *self)
{
    if (self->token.kind != MH_TOKEN_WORD && self->token.kind != MH_TOKEN_NAME)
        return NULL;
    char *name = g_string_free(mh_token_value(&self->token), FALSE);
    mh_lexer_advance(self);
    return name;
}

void
mh_lexer_skip(MhLexer *self)
{
    gssize depth = 0;
    do {
        if (self->token.kind == MH_TOKEN_SYMBOL)
            depth += (*self->token.text == '(') - (*self->token.text == ')');
        mh_lexer_advance(self);
    } while (depth > 0 && !mh_lexer_at_end(self));
}

GString *
mh_token_value(const MhToken *token)
{
    GString *value = g_string_new_len(token->text, (gssize)token->length);
    if (token->kind != MH_TOKEN_NAME && token->kind != MH_TOKEN_STRING)
        return value;
    return g_string_truncate(value, mh_unescape_in(token->pairs, value->str, token->text + 1, token->length - 2,
                                                   *token->text, token->has_escapes ? '\\' : '\0'));
}
