#include "splitter.h"

#include "myhaul/base/bytes.h"
#include "myhaul/io/window.h"
#include "myhaul/rows/values.h"

/* Enough to tell what begins at any place: a delimiter, a comment or a command. */
#define LOOKAHEAD 64
#define LONGEST_DELIMITER 16

struct MhSplitter {
    MhWindow window;
    gboolean has_ended;
    gsize consumed; /* by the last item, once that is done with */
    guint64 line;
    char delimiter[LONGEST_DELIMITER + 1];
    gboolean is_special[256];

    /* A file that has been through Windows has all its line ends changed, those within routines too. */
    gboolean has_seen_line_end;
    gboolean has_crlf;
    gsize held_back; /* a last CR, past the window's end, which an LF may follow */

    MhSqlDialect dialect; /* for the item at hand */
};

/* The bytes at which something may begin that hides a delimiter, or is one. */
static void
mark_special_bytes(MhSplitter *self)
{
    for (guint byte = 0; byte < G_N_ELEMENTS(self->is_special); byte++)
        self->is_special[byte] = byte >= 0x80 && self->dialect.pairs != MH_PAIRS_NONE;
    for (const char *c = "'\"`#-/"; *c != '\0'; c++)
        self->is_special[(guchar)*c] = TRUE;
    self->is_special[(guchar)*self->delimiter] = TRUE;
}

static void
set_delimiter(MhSplitter *self, const char *text, gsize length)
{
    g_strlcpy(self->delimiter, text, length + 1);
    mark_special_bytes(self);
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

/* Turns CRLF into LF in the last `length` bytes of the window, if the first line of the script ends so. */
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

/* Reads until the window holds `wanted` bytes, or the rest. */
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

/* Returns the place of the line end, or NULL if that is still to be read. */
static const char *
pass_line(const MhSplitter *self, const char *at, const char *end)
{
    const char *line_end = memchr(at, '\n', (gsize)(end - at));
    return line_end != NULL ? line_end : self->has_ended ? end : NULL;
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
            at = mh_sql_skip_quoted(&self->dialect, at, end);
        else if (begins(at, end, self->delimiter))
            return at;
        else if (mh_sql_comment_at(at, end) == MH_COMMENT_LINE)
            at = pass_line(self, at, end);
        else if (mh_sql_comment_at(at, end) == MH_COMMENT_BLOCK)
            at = mh_sql_skip_comment(at, end);
        else
            at = mh_sql_skip_character(&self->dialect, at, end);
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
take_statement(MhSplitter *self, MhScriptItem *item, GError **error)
{
    const MhWindow *window = &self->window;
    for (gsize scanned = 0;;) {
        const char *start = window->buffer + window->start;
        const char *end = window->buffer + window->end;
        const char *cursor = start + scanned;
        const char *delimiter = find_delimiter(self, &cursor, end);
        if (delimiter != NULL || self->has_ended) {
            *item = (MhScriptItem){ .kind = delimiter != NULL ? MH_ITEM_STATEMENT : MH_ITEM_UNTERMINATED,
                                    .text = start,
                                    .length = (gsize)(cursor - start),
                                    .line = self->line };
            self->consumed = item->length + (delimiter != NULL ? strlen(self->delimiter) : 0);
            return delimiter != NULL || cursor == end || fail_within(self, error);
        }
        scanned = (gsize)(cursor - start);
        /* An unfinished string is scanned again from its start, so its length is doubled to keep the time linear. */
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

/* Passes one blank, comment or client command, or takes a statement. Sets `*is_done` once `item` is filled in. */
static gboolean
take_between(MhSplitter *self, MhScriptItem *item, gboolean *is_done, GError **error)
{
    const char *at = self->window.buffer + self->window.start;
    const char *end = self->window.buffer + self->window.end;
    gboolean is_comment = mh_sql_comment_at(at, end) == MH_COMMENT_LINE;
    gboolean is_delimiter = begins_command(at, end, "DELIMITER");
    gboolean is_use = begins_command(at, end, "USE");
    const char *after = at;
    if (g_ascii_isspace(*at))
        after = at + 1;
    else if (begins(at, end, MH_BYTE_ORDER_MARK) || begins(at, end, self->delimiter))
        after = at + strlen(begins(at, end, self->delimiter) ? self->delimiter : MH_BYTE_ORDER_MARK);
    else if (is_comment || is_delimiter || is_use)
        after = pass_line(self, at, end);
    else if (mh_sql_comment_at(at, end) == MH_COMMENT_BLOCK || begins(at, end, MH_SANDBOX_COMMENT))
        after = mh_sql_skip_comment(at, end);
    is_comment |= begins(at, end, MH_SANDBOX_COMMENT);
    if (after == NULL)
        return self->has_ended ? fail_within(self, error) : fill(self, 2 * (gsize)(end - at), error);

    gsize length = (gsize)(after - at);
    if (length == 0 || (is_use && memmem(at, length, self->delimiter, strlen(self->delimiter)) != NULL)) {
        *is_done = TRUE;
        return take_statement(self, item, error);
    }
    *is_done = is_comment || is_use;
    *item = (MhScriptItem){
        .kind = is_comment ? MH_ITEM_COMMENT : MH_ITEM_STATEMENT, .text = at, .length = length, .line = self->line
    };
    if (is_delimiter && !take_delimiter(self, at + strlen("DELIMITER"), after, error))
        return FALSE;
    consume(self, length);
    return TRUE;
}

gboolean
mh_splitter_next(MhSplitter *self, MhSqlDialect dialect, MhScriptItem *item, GError **error)
{
    gboolean has_other_pairs = dialect.pairs != self->dialect.pairs;
    self->dialect = dialect;
    if (has_other_pairs)
        mark_special_bytes(self);
    if (self->consumed > 0)
        consume(self, self->consumed);
    self->consumed = 0;
    for (gboolean is_done = FALSE; !is_done;) {
        if (!fill(self, LOOKAHEAD, error))
            return FALSE;
        *item = (MhScriptItem){ .kind = MH_ITEM_END, .line = self->line };
        if (self->window.start == self->window.end)
            return TRUE;
        if (!take_between(self, item, &is_done, error))
            return FALSE;
    }
    return TRUE;
}
