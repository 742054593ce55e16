#include "myhaul/sql.h"

static gboolean
starts_with(const MhLexer *self, const char *prefix)
{
    gsize length = strlen(prefix);
    return (gsize)(self->end - self->next) >= length && memcmp(self->next, prefix, length) == 0;
}

static gboolean
at_line_comment(const MhLexer *self)
{
    if (*self->next == '#')
        return TRUE;
    return starts_with(self, "--") && (self->next + 2 == self->end || (guchar)self->next[2] <= ' ');
}

/* FALSE on a comment that is never closed. */
static gboolean
skip_blanks(MhLexer *self)
{
    while (self->next < self->end) {
        gsize left = (gsize)(self->end - self->next);
        if (g_ascii_isspace(*self->next) || *self->next == '\v') {
            self->next++;
        } else if (g_ascii_isalpha(*self->next) || *self->next == '`') {
            return TRUE;
        } else if (at_line_comment(self)) {
            const char *line_end = memchr(self->next, '\n', left);
            self->next = line_end != NULL ? line_end : self->end;
        } else if (starts_with(self, "/*!") || starts_with(self, "/*M!")) {
            self->next += self->next[2] == '!' ? 3 : 4;
            while (self->next < self->end && g_ascii_isdigit(*self->next))
                self->next++;
            self->in_versioned_comment = TRUE;
        } else if (starts_with(self, "/*")) {
            const char *close = memmem(self->next + 2, left - 2, "*/", 2);
            if (close == NULL)
                return FALSE;
            self->next = close + 2;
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
    char quote = *self->next++;
    gboolean is_name = quote == '`' || (quote == '"' && self->ansi_quotes);
    self->token.has_escapes = !is_name && self->backslash_escapes;
    while (self->next < self->end) {
        char c = *self->next++;
        gboolean has_more = self->next < self->end;
        if (has_more && ((c == '\\' && self->token.has_escapes) || (c == quote && *self->next == quote)))
            self->next++;
        else if (c == quote)
            return is_name ? MH_TOKEN_NAME : MH_TOKEN_STRING;
    }
    return MH_TOKEN_BROKEN;
}

void
mh_lexer_advance(MhLexer *self)
{
    gboolean whole = skip_blanks(self);
    self->token = (MhToken){ .kind = MH_TOKEN_END, .text = self->next };
    if (!whole) {
        self->token.kind = MH_TOKEN_BROKEN;
        self->next = self->end;
    } else if (self->next == self->end) {
        return;
    } else if (*self->next == '`' || *self->next == '\'' || *self->next == '"') {
        self->token.kind = scan_quoted(self);
    } else if (is_word_byte(*self->next)) {
        self->token.kind = MH_TOKEN_WORD;
        while (self->next < self->end && is_word_byte(*self->next))
            self->next++;
    } else {
        self->token.kind = MH_TOKEN_SYMBOL;
        self->next++;
    }
    self->token.length = (gsize)(self->next - self->token.text);
}

MhLexer
mh_lexer_start(const char *text, gsize length, const char *sql_mode)
{
    MhLexer self = { .next = text,
                     .end = text + length,
                     .ansi_quotes = sql_mode != NULL && strstr(sql_mode, "ANSI_QUOTES") != NULL,
                     .backslash_escapes = sql_mode == NULL || strstr(sql_mode, "NO_BACKSLASH_ESCAPES") == NULL };
    mh_lexer_advance(&self);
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
    return g_string_truncate(value, mh_unescape(value->str, token->text + 1, token->length - 2, *token->text,
                                                token->has_escapes ? '\\' : '\0'));
}
