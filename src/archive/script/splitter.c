#include "splitter.h"

#include "myhaul/bytes.h"
#include "myhaul/rows.h"
#include "myhaul/sql.h"

/* Enough to tell what begins at any place: a delimiter, a comment or a command. */
#define LOOKAHEAD 64
#define LONGEST_DELIMITER 16

struct MhSplitter {
    MhWindow window;
    gboolean has_ended;
    gsize consumed; /* by the last piece, once that is done with */
    guint64 line;
    char delimiter[LONGEST_DELIMITER + 1];
    gboolean is_special[256];

    /* A file that has been through Windows has all its line ends changed, those within routines too. */
    gboolean has_seen_line_end;
    gboolean has_crlf;
    gsize held_back; /* a last CR, past the window's end, which an LF may follow */

    /* For the piece at hand. */
    const char *sql_mode;
    const char *charset;
};

static void
set_delimiter(MhSplitter *self, const char *text, gsize length)
{
    g_strlcpy(self->delimiter, text, length + 1);
    memset(self->is_special, 0, sizeof self->is_special);
    for (const char *c = "'\"`#-/"; *c != '\0'; c++)
        self->is_special[(guchar)*c] = TRUE;
    self->is_special[(guchar)*text] = TRUE;
}

MhSplitter *
mh_splitter_new(MhSource *text)
{
    MhSplitter *self = g_new0(MhSplitter, 1);
    self->window = (MhWindow){ .source = text, .limit = 2 * MH_LARGEST_ROW };
    self->line = 1;
    set_delimiter(self, ";", 1);
    return self;
}

void
mh_splitter_free(MhSplitter *self)
{
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self);
}

/* In the last `length` bytes of the window. */
static void
drop_returns(MhSplitter *self, gsize length)
{
    MhWindow *window = &self->window;
    char *end = window->buffer + window->end;
    char *out = end - length;
    const char *line_end = !self->has_seen_line_end ? memchr(out, '\n', length) : NULL;
    self->has_seen_line_end |= line_end != NULL;
    self->has_crlf |= line_end != NULL && line_end > out && line_end[-1] == '\r';
    for (const char *in = out; self->has_crlf && in < end; in++)
        if (*in != '\r' || in + 1 == end || in[1] != '\n')
            *out++ = *in;
    if (self->has_crlf)
        window->end = (gsize)(out - window->buffer);
    self->held_back = !self->has_ended && length > 0 && window->buffer[window->end - 1] == '\r';
    window->end -= self->held_back;
}

/* Until the window holds `wanted` bytes, or the rest. */
static gboolean
fill(MhSplitter *self, gsize wanted, GError **error)
{
    MhWindow *window = &self->window;
    while (!self->has_ended && window->end - window->start < wanted) {
        window->end += self->held_back;
        gssize added = mh_window_fill(window, error);
        if (added < 0)
            return FALSE;
        self->has_ended = added == 0;
        drop_returns(self, (gsize)added + self->held_back);
    }
    return TRUE;
}

static gboolean
begins(const char *at, const char *end, const char *text)
{
    gsize length = strlen(text);
    return (gsize)(end - at) >= length && memcmp(at, text, length) == 0;
}

static gboolean
begins_command(const char *at, const char *end, const char *name)
{
    gsize length = strlen(name);
    return (gsize)(end - at) > length && g_ascii_strncasecmp(at, name, length) == 0 &&
           (at[length] == ' ' || at[length] == '\t');
}

static gboolean
begins_line_comment(const char *at, const char *end)
{
    return *at == '#' || (begins(at, end, "--") && (at + 2 == end || (guchar)at[2] <= ' '));
}

static gboolean
begins_block_comment(const char *at, const char *end)
{
    return begins(at, end, "/*") && !begins(at, end, "/*!") && !begins(at, end, "/*M!");
}

/* These return the place after what begins at `at`, or NULL if that goes on beyond `end`. */

static const char *
pass_line(const MhSplitter *self, const char *at, const char *end)
{
    const char *line_end = memchr(at, '\n', (gsize)(end - at));
    return line_end != NULL ? line_end : self->has_ended ? end : NULL;
}

static const char *
pass_block_comment(const char *at, const char *end)
{
    const char *close = memmem(at + 2, (gsize)(end - at) - 2, "*/", 2);
    return close != NULL ? close + 2 : NULL;
}

static gboolean
is_pair(const char *charset, guchar first, guchar second)
{
    gboolean is_kana = first >= 0xa0 && first <= 0xdf && (*charset == 's' || *charset == 'c');
    return first >= (*charset == 'b' ? 0xa1 : 0x81) && first < 0xff && !is_kana && second >= 0x40;
}

/* A doubled quote is taken for two strings, which comes to the same. */
static const char *
pass_quoted(const MhSplitter *self, const char *at, const char *end)
{
    char quote = *at++;
    const char *mode = self->sql_mode != NULL ? self->sql_mode : "";
    gboolean has_escapes = quote != '`' && (*mode == '\0' || (strstr(mode, "NO_BACKSLASH_ESCAPES") == NULL &&
                                                              (quote == '\'' || strstr(mode, "ANSI_QUOTES") == NULL)));
    if (self->charset != NULL) {
        for (; at < end && *at != quote; at++)
            at += at + 1 < end && ((*at == '\\' && has_escapes) || is_pair(self->charset, (guchar)*at, (guchar)at[1]));
        return at < end ? at + 1 : NULL;
    }
    for (const char *close = NULL; (close = memchr(at, quote, (gsize)(end - at))) != NULL; at = close + 1) {
        const char *run = close;
        while (has_escapes && run > at && run[-1] == '\\')
            run--;
        if ((close - run) % 2 == 0)
            return close + 1;
    }
    return NULL;
}

/* Returns the delimiter's place, or NULL with `*cursor` at the first thing that is not whole. */
static const char *
find_delimiter(const MhSplitter *self, const char **cursor, const char *end)
{
    const char *sure = self->has_ended ? end : end - MIN(end - *cursor, LOOKAHEAD);
    for (const char *at = *cursor; at != NULL;) {
        while (at < sure && !self->is_special[(guchar)*at])
            at++;
        *cursor = at;
        if (at >= sure)
            break;
        if (*at == '\'' || *at == '"' || *at == '`')
            at = pass_quoted(self, at, end);
        else if (begins(at, end, self->delimiter))
            return at;
        else if (begins_line_comment(at, end))
            at = pass_line(self, at, end);
        else
            at = begins_block_comment(at, end) ? pass_block_comment(at, end) : at + 1;
    }
    return NULL;
}

static void
consume(MhSplitter *self, gsize length)
{
    const char *at = self->window.buffer + self->window.start;
    for (const char *end = at + length; length > 0 && (at = memchr(at, '\n', (gsize)(end - at))) != NULL; at++)
        self->line++;
    self->window.start += length;
}

static gboolean
fail_within(const MhSplitter *self, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED,
                   "it is cut short, within a string or a comment that begins in or after line %" G_GUINT64_FORMAT,
                   self->line);
}

static gboolean
take_statement(MhSplitter *self, MhScriptPiece *piece, GError **error)
{
    const MhWindow *window = &self->window;
    for (gsize scanned = 0;;) {
        const char *start = window->buffer + window->start;
        const char *end = window->buffer + window->end;
        const char *cursor = start + scanned;
        const char *delimiter = find_delimiter(self, &cursor, end);
        if (delimiter != NULL || self->has_ended) {
            *piece = (MhScriptPiece){ delimiter != NULL ? MH_PIECE_STATEMENT : MH_PIECE_REST, start,
                                      (gsize)(cursor - start), self->line };
            self->consumed = piece->length + (delimiter != NULL ? strlen(self->delimiter) : 0);
            return delimiter != NULL || cursor == end || fail_within(self, error);
        }
        scanned = (gsize)(cursor - start);
        /* Twice as much of what is not whole, so that a long string is not searched over and over. */
        if (!fill(self, scanned + 2 * (gsize)(end - cursor) + LOOKAHEAD, error))
            return FALSE;
    }
}

static gboolean
take_delimiter(MhSplitter *self, const char *at, const char *line_end, GError **error)
{
    g_autofree char *word = g_strstrip(g_strndup(at, (gsize)(line_end - at)));
    gboolean is_quoted = *word != '\0' && strchr("'\"`", *word) != NULL;
    gsize length = strcspn(word + is_quoted, is_quoted ? (const char[]){ *word, '\0' } : " \t");
    if (length == 0 || length > LONGEST_DELIMITER)
        return mh_fail(error, MH_ERROR_DAMAGED, "line %" G_GUINT64_FORMAT " has a DELIMITER that is empty or too long",
                       self->line);
    set_delimiter(self, word + is_quoted, length);
    return TRUE;
}

/* Passes one thing that may stand between statements, unless it is a piece. Sets `*is_done` if a piece begins here. */
static gboolean
take_between(MhSplitter *self, MhScriptPiece *piece, gboolean *is_done, GError **error)
{
    const char *at = self->window.buffer + self->window.start;
    const char *end = self->window.buffer + self->window.end;
    gboolean is_comment = begins_line_comment(at, end);
    gboolean is_delimiter = begins_command(at, end, "DELIMITER");
    gboolean is_use = begins_command(at, end, "USE");
    const char *after = at;
    if (g_ascii_isspace(*at))
        after = at + 1;
    else if (begins(at, end, MH_BYTE_ORDER_MARK) || begins(at, end, self->delimiter))
        after = at + strlen(begins(at, end, self->delimiter) ? self->delimiter : MH_BYTE_ORDER_MARK);
    else if (is_comment || is_delimiter || is_use)
        after = pass_line(self, at, end);
    else if (begins_block_comment(at, end) || begins(at, end, MH_SANDBOX_COMMENT))
        after = pass_block_comment(at, end);
    is_comment |= begins(at, end, MH_SANDBOX_COMMENT);
    if (after == NULL)
        return self->has_ended ? fail_within(self, error) : fill(self, 2 * (gsize)(end - at), error);

    gsize length = (gsize)(after - at);
    if (length == 0 || (is_use && memmem(at, length, self->delimiter, strlen(self->delimiter)) != NULL))
        return *is_done = take_statement(self, piece, error);
    *is_done = is_comment || is_use;
    *piece = (MhScriptPiece){ is_comment ? MH_PIECE_COMMENT : MH_PIECE_STATEMENT, at, length, self->line };
    if (is_delimiter && !take_delimiter(self, at + strlen("DELIMITER"), after, error))
        return FALSE;
    consume(self, length);
    return TRUE;
}

gboolean
mh_splitter_next(MhSplitter *self, const char *sql_mode, const char *charset, MhScriptPiece *piece, GError **error)
{
    self->sql_mode =
        sql_mode != NULL && (strstr(sql_mode, "ANSI_QUOTES") != NULL || strstr(sql_mode, "NO_BACKSLASH") != NULL)
            ? sql_mode
            : NULL;
    self->charset = mh_charset_hides_ascii(charset) ? charset : NULL;
    if (self->consumed > 0)
        consume(self, self->consumed);
    self->consumed = 0;
    for (gboolean is_done = FALSE; !is_done;) {
        if (!fill(self, LOOKAHEAD, error))
            return FALSE;
        *piece = (MhScriptPiece){ MH_PIECE_END, .line = self->line };
        if (self->window.start == self->window.end)
            return TRUE;
        if (!take_between(self, piece, &is_done, error))
            return FALSE;
    }
    return TRUE;
}
