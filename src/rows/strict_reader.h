/* What the readers of our own formats share. Each takes only what its writer writes, and unescapes values in place. */
#pragma once

#include "myhaul/io/window.h"
#include "myhaul/rows/format.h"
#include "myhaul/rows/values.h"

typedef struct {
    MhRowReader reader;
    const MhObject *table;
    MhFormat format;
    MhWindow window;
    MhValue *row;
    guint64 *doubles;
    guint64 rows_read;
    GString *head; /* of each INSERT */
    gboolean is_in_statement;
} MhStrictReader;

/* What is left of a row's text, which ends with NUL. At the end of the file, `next` is NULL. */
typedef struct {
    char *next;
    char *end;
} MhCursor;

/* A byte of a value takes at most `growth` bytes of text. */
MhStrictReader *mh_strict_reader_new(const MhObject *table, MhFormat format, MhSource *source, guint64 largest_row,
                                     guint growth, gboolean (*next)(MhRowReader *, const MhValue **, GError **));
gboolean mh_strict_reader_fail(const MhStrictReader *self, GError **error);

static inline gboolean
read_line(MhStrictReader *self, MhCursor *line, GError **error)
{
    gsize length = 0;
    if (!mh_window_next_line(&self->window, &line->next, &length, error))
        return FALSE;
    line->end = line->next != NULL ? line->next + length : NULL;
    return TRUE;
}

static inline gboolean
take_text(MhCursor *cursor, const char *text)
{
    gsize length = strlen(text);
    if ((gsize)(cursor->end - cursor->next) < length || memcmp(cursor->next, text, length) != 0)
        return FALSE;
    cursor->next += length;
    return TRUE;
}

static inline MhValue
take_until(MhCursor *cursor, char stop)
{
    char *start = cursor->next;
    char *found = memchr(start, stop, (gsize)(cursor->end - start));
    cursor->next = found != NULL ? found : cursor->end;
    return (MhValue){ start, (gsize)(cursor->next - start) };
}

/* Resolves backslashes up to the first bare `stop`, and leaves the cursor there. */
static inline gboolean
take_escaped(MhCursor *cursor, char stop, const char *letters, const char *meanings, MhValue *value)
{
    char *at = cursor->next;
    char *out = at;
    for (const char *end = cursor->end; at < end && *at != stop; at++) {
        char byte = *at;
        if (byte == '\\') {
            at++;
            const char *letter = *at != '\0' ? strchr(letters, *at) : NULL;
            if (letter == NULL)
                return FALSE;
            byte = meanings[letter - letters];
        }
        *out++ = byte;
    }
    *value = (MhValue){ cursor->next, (gsize)(out - cursor->next) };
    cursor->next = at;
    return TRUE;
}

/* `take_value` leaves the value alone for NULL. This is inline so that each format calls its own directly. */
static inline gboolean
split_row(MhStrictReader *self, MhCursor cursor, char separator,
          gboolean (*take_value)(MhCursor *, const MhColumn *, MhValue *), const MhValue **row, GError **error)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        MhValue *value = &self->row[i];
        *value = (MhValue){ NULL, 0 };
        if (i > 0 && *cursor.next != separator)
            return mh_strict_reader_fail(self, error);
        cursor.next += i > 0;
        if (!take_value(&cursor, column, value))
            return mh_strict_reader_fail(self, error);
        if (value->data != NULL && !mh_value_parse(value, column->encoding, &self->doubles[i]))
            return mh_strict_reader_fail(self, error);
    }
    if (cursor.next != cursor.end)
        return mh_strict_reader_fail(self, error);
    self->rows_read++;
    *row = self->row;
    return TRUE;
}
