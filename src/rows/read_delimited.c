/* Splits delimited text into fields, as LOAD DATA would. */
#include "text_fields.h"

typedef enum {
    WHOLE,
    UNFINISHED,
    MALFORMED,
} Outcome;

static inline gboolean
stands_at(const GString *text, const char *at, const char *end)
{
    return *at == *text->str &&
           (text->len == 1 || ((gsize)(end - at) >= text->len && memcmp(at, text->str, text->len) == 0));
}

/* Returns the place of the closing quote, or of the separator after a field that has none; `end` if there is none. */
static const char *
find_field_end(const MhLoadData *syntax, MhLiteral *field, const char *end)
{
    const char *at = field->text;
    for (; at < end; at++) {
        /* Without escapes, nothing but a quote matters within quotes. */
        if (field->quote != '\0' && syntax->escape == '\0')
            at = memchr(at, field->quote, (gsize)(end - at));
        if (at == NULL)
            break;
        gboolean is_quote = field->quote != '\0' && *at == field->quote;
        if (is_quote ? at + 1 < end && at[1] == *at : *at == syntax->escape && *at != '\0') {
            field->has_escapes = TRUE;
            at++;
        } else if (field->quote != '\0'
                       ? is_quote
                       : stands_at(syntax->field_end, at, end) || stands_at(syntax->line_end, at, end)) {
            return at;
        }
    }
    return end;
}

/* Changes no byte, so that it can be tried again when more have been read. */
static Outcome
split_record(MhTextReader *self, const char **cursor, const char *end)
{
    const MhLoadData *syntax = self->syntax;
    gsize longest = MAX(syntax->field_end->len, syntax->line_end->len);
    if ((gsize)(end - *cursor) <= syntax->line_start->len)
        return UNFINISHED;
    if (syntax->line_start->len > 0 && memcmp(*cursor, syntax->line_start->str, syntax->line_start->len) != 0)
        return MALFORMED;
    self->found_count = 0;
    for (const char *at = *cursor + syntax->line_start->len; at < end; at += syntax->field_end->len) {
        gboolean is_quoted = syntax->quote != '\0' && *at == syntax->quote;
        MhLiteral field = { .kind = MH_LITERAL_STRING,
                            .text = at + is_quoted,
                            .quote = (char)(is_quoted ? syntax->quote : '\0') };
        at = find_field_end(syntax, &field, end);
        field.length = (gsize)(at - field.text);
        at += is_quoted && at < end;
        if (at == end || (!self->has_ended && (gsize)(end - at) < longest))
            return UNFINISHED;
        *mh_text_reader_field(self, self->found_count++) = field;
        if (stands_at(syntax->line_end, at, end)) {
            *cursor = at + syntax->line_end->len;
            return WHOLE;
        }
        if (!stands_at(syntax->field_end, at, end))
            return MALFORMED;
    }
    return UNFINISHED;
}

static gboolean
is_null(const MhLoadData *syntax, const MhLiteral *field)
{
    if (field->length == 2 && field->has_escapes && *field->text == syntax->escape && field->text[1] == 'N')
        return TRUE;
    return syntax->quote != '\0' && field->quote == '\0' && field->length == 4 && memcmp(field->text, "NULL", 4) == 0;
}

static void
resolve_fields(const MhTextReader *self)
{
    static const char utf8[] = "utf8mb4";
    const MhLoadData *syntax = self->syntax;
    for (guint i = 0; i < self->found_count; i++) {
        MhLiteral *field = &g_array_index(self->fields, MhLiteral, i);
        MhFieldUse use = i < syntax->uses->len ? g_array_index(syntax->uses, MhFieldUse, i) : MH_USE_AS_IT_IS;
        field->kind = is_null(syntax, field)    ? MH_LITERAL_NULL
                      : use == MH_USE_FROM_HEX  ? MH_LITERAL_HEX
                      : use == MH_USE_AS_NUMBER ? MH_LITERAL_NUMBER
                                                : MH_LITERAL_STRING;
        if (field->has_escapes)
            field->length = mh_unescape((char *)field->text, field->text, field->length, field->quote, syntax->escape);
        if (use == MH_USE_AS_UTF8) {
            field->charset = utf8;
            field->charset_length = strlen(utf8);
        }
    }
}

/* Reads twice as much, within the limit, so that a long record is not split over and over. */
static gboolean
read_more(MhTextReader *self, GError **error)
{
    MhWindow *window = &self->window;
    gsize held = window->end - window->start;
    gsize wanted = MAX(held, MIN(2 * held, window->limit));
    while (!self->has_ended && window->end - window->start <= wanted) {
        gssize added = mh_window_fill(window, error);
        if (added < 0)
            return FALSE;
        self->has_ended = added == 0;
    }
    return TRUE;
}

static void
consume(MhTextReader *self, gsize length)
{
    self->window.start += length;
    self->consumed += length;
}

gboolean
mh_delimited_next(MhTextReader *self, gboolean *found, GError **error)
{
    const MhWindow *window = &self->window;
    for (*found = FALSE; !self->has_ended || window->start < window->end;) {
        const char *start = window->start < window->end ? window->buffer + window->start : NULL;
        const char *cursor = start;
        Outcome outcome = start != NULL ? split_record(self, &cursor, window->buffer + window->end) : UNFINISHED;
        if (outcome == WHOLE) {
            consume(self, (gsize)(cursor - start));
            resolve_fields(self);
            *found = TRUE;
            return TRUE;
        }
        if (outcome == MALFORMED || self->has_ended)
            return mh_text_reader_fail(self, outcome == MALFORMED ? "is not well-formed" : "is cut short", error);
        if (!read_more(self, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_delimited_begin(MhTextReader *self, GError **error)
{
    gboolean found = TRUE;
    for (guint64 i = 0; i < self->syntax->skipped_lines && found; i++)
        if (!mh_delimited_next(self, &found, error))
            return FALSE;
    if (self->window.start == self->window.end && !read_more(self, error))
        return FALSE;
    self->header.is_empty = self->window.start == self->window.end;
    return TRUE;
}

gboolean
mh_delimited_seek(MhTextReader *self, guint64 offset, GError **error)
{
    while (self->consumed < offset) {
        if (self->window.start == self->window.end && !read_more(self, error))
            return FALSE;
        if (self->window.start == self->window.end)
            return mh_fail(error, MH_ERROR_DAMAGED, "it has changed since it was first read");
        consume(self, MIN(self->window.end - self->window.start, offset - self->consumed));
    }
    return TRUE;
}
