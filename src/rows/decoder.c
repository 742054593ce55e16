/* Reads back what the encoder writes, and nothing else. Values are unescaped where they lie. */
#include <float.h>
#include <math.h>

#include "commented.h"
#include "myhaul/base/bytes.h"
#include "myhaul/rows/mydumper.h"
#include "values.h"

/* More than the text of a value can exceed twice its length, column name included. */
#define VALUE_OVERHEAD 512
/* As a server prints a DOUBLE(255,30). */
#define LONGEST_FLOAT 320

struct MhRowDecoder {
    const MhObject *table;
    MhFormat format;
    MhWindow window;
    MhValue *row;
    guint64 *doubles;
    guint64 rows_read;
    guint64 limit;
    GString *insert_head;
    gboolean in_statement;

    /* If it only passes these on. */
    MhForeignRows *foreign;
    guint64 most;
};

/* What is left of a row's text, which ends with NUL. */
typedef struct {
    char *next;
    char *end;
} Cursor;

static inline gboolean
accept(Cursor *cursor, const char *text)
{
    gsize length = strlen(text);
    if ((gsize)(cursor->end - cursor->next) < length || memcmp(cursor->next, text, length) != 0)
        return FALSE;
    cursor->next += length;
    return TRUE;
}

static char *
find(const Cursor *cursor, char wanted)
{
    char *found = memchr(cursor->next, wanted, (gsize)(cursor->end - cursor->next));
    return found != NULL ? found : cursor->end;
}

static MhValue
take_until(Cursor *cursor, char separator)
{
    char *start = cursor->next;
    cursor->next = find(cursor, separator);
    return (MhValue){ start, (gsize)(cursor->next - start) };
}

/* Resolves backslashes up to the first bare `stop`, and leaves the cursor there. */
static gboolean
take_escaped(Cursor *cursor, char stop, const char *letters, const char *meanings, MhValue *value)
{
    char *out = cursor->next;
    value->data = out;
    for (; cursor->next < cursor->end && *cursor->next != stop; cursor->next++) {
        char byte = *cursor->next;
        if (byte == '\\') {
            const char *letter = *++cursor->next != '\0' ? strchr(letters, *cursor->next) : NULL;
            if (letter == NULL)
                return FALSE;
            byte = meanings[letter - letters];
        }
        *out++ = byte;
    }
    value->length = (gsize)(out - value->data);
    return TRUE;
}

/* Most values are too short for memchr() to pay. */
static inline char *
find_tab_or_backslash(const Cursor *cursor)
{
    const guint64 ones = 0x0101010101010101;
    char *at = cursor->next;
    for (guint64 word = 0; cursor->end - at >= (gssize)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        guint64 tabs = GUINT64_FROM_LE(word) ^ ones * '\t';
        guint64 backslashes = GUINT64_FROM_LE(word) ^ ones * '\\';
        guint64 zeros = (((tabs - ones) & ~tabs) | ((backslashes - ones) & ~backslashes)) & ones << 7;
        if (zeros != 0)
            return at + __builtin_ctzll(zeros) / 8;
    }
    while (at < cursor->end && *at != '\t' && *at != '\\')
        at++;
    return at;
}

static inline gboolean
take_tsv(Cursor *cursor, MhValue *value)
{
    char *end = find_tab_or_backslash(cursor);
    if (end < cursor->end && *end == '\\')
        return accept(cursor, "\\N") || take_escaped(cursor, '\t', "\\tnr0", "\\\t\n\r\0", value);
    *value = (MhValue){ cursor->next, (gsize)(end - cursor->next) };
    cursor->next = end;
    return TRUE;
}

static gboolean
take_csv(Cursor *cursor, MhValue *value)
{
    if (accept(cursor, "NULL"))
        return TRUE;
    if (!accept(cursor, "\"")) {
        *value = take_until(cursor, ',');
        return TRUE;
    }
    char *out = cursor->next;
    value->data = out;
    for (;;) {
        MhValue piece = take_until(cursor, '"');
        out = (char *)memmove(out, piece.data, piece.length) + piece.length;
        value->length = (gsize)(out - value->data);
        if (!accept(cursor, "\"\""))
            return accept(cursor, "\"");
        *out++ = '"';
    }
}

static gboolean
take_commented(Cursor *cursor, MhValue *value)
{
    if (!take_escaped(cursor, '\'', "\\'nr0Z/", "\\'\n\r\0\x1a/", value) || !accept(cursor, "'"))
        return FALSE;
    const char *end = mh_skip_commented_expression(cursor->next, cursor->end);
    cursor->next += end != NULL ? end - cursor->next : 0;
    return end != NULL;
}

/* Takes only a literal of the column's kind, since the stock client would give any other a different value. */
static gboolean
take_sql(Cursor *cursor, const MhColumn *column, MhValue *value)
{
    if (accept(cursor, "NULL"))
        return TRUE;
    if (mh_column_may_need_expression(column) && accept(cursor, MH_COMMENTED_VALUE_START))
        return take_commented(cursor, value);
    MhEncoding encoding = column->encoding;
    if (encoding == MH_ENCODING_NUMBER || encoding == MH_ENCODING_ORDINAL || encoding == MH_ENCODING_FLOAT ||
        encoding == MH_ENCODING_DOUBLE) {
        *value = take_until(cursor, ',');
        return TRUE;
    }
    if (accept(cursor, "'"))
        return take_escaped(cursor, '\'', "\\'nr0Z", "\\'\n\r\0\x1a", value) && accept(cursor, "'");
    if (encoding == MH_ENCODING_TEXT && accept(cursor, "_") &&
        !(accept(cursor, column->charset) && accept(cursor, " ")))
        return FALSE;
    if (!accept(cursor, "X'"))
        return FALSE;
    char *bytes = cursor->next;
    MhValue hex = take_until(cursor, '\'');
    *value = (MhValue){ bytes, hex.length / 2 };
    return mh_hex_read(bytes, hex.data, hex.length) && accept(cursor, "'");
}

enum {
    IN_NUMBER = 1,
    IN_FLOAT = 2,
    IN_TIME = 4,
    IN_ALL = 7,
};

/* Numbers and times go into SQL and TSV unescaped, so they may hold nothing else. */
static inline gboolean
is_spelled_as(MhValue value, guint kind)
{
    /* clang-format off */
    static const guint8 kinds[256] = {
        ['0'] = IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, IN_ALL, ['.'] = IN_ALL,
        ['-'] = IN_FLOAT | IN_TIME, ['+'] = IN_FLOAT, ['e'] = IN_FLOAT, [':'] = IN_TIME, [' '] = IN_TIME,
    };
    /* clang-format on */
    for (gsize i = 0; i < value.length; i++)
        kind &= kinds[(guint8)value.data[i]];
    return kind != 0 && value.length > 0;
}

/* Up to 15 digits and their power of ten are exact as doubles, so that one division rounds as strtod() does. */
static gboolean
parse_short_float(MhValue value, double *number)
{
    gsize sign = *value.data == '-';
    guint64 digits = 0;
    guint64 unit = 0;
    if (FLT_EVAL_METHOD != 0 || value.length - sign > DBL_DIG || !g_ascii_isdigit(value.data[value.length - 1]))
        return FALSE;
    for (gsize i = sign; i < value.length; i++) {
        gboolean is_point = value.data[i] == '.' && unit == 0;
        if (!is_point && !g_ascii_isdigit(value.data[i]))
            return FALSE;
        digits = is_point ? digits : digits * 10 + (guint64)(value.data[i] - '0');
        unit = is_point ? 1 : unit * 10;
    }
    *number = (sign > 0 ? -(double)digits : (double)digits) / (double)MAX(unit, 1);
    return TRUE;
}

static gboolean
parse_any_float(MhValue value, double *number)
{
    char text[LONGEST_FLOAT];
    if (value.length >= sizeof text)
        return FALSE;
    *(char *)mempcpy(text, value.data, value.length) = '\0';
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return *end == '\0';
}

static gboolean
parse_float(MhValue *value, MhEncoding encoding, guint64 *storage)
{
    double number = 0;
    if (!is_spelled_as(*value, IN_FLOAT) || !(parse_short_float(*value, &number) || parse_any_float(*value, &number)) ||
        fabs(number) > (encoding == MH_ENCODING_FLOAT ? G_MAXFLOAT : G_MAXDOUBLE))
        return FALSE;
    *value = mh_value_of_double(encoding == MH_ENCODING_FLOAT ? (float)number : number, storage);
    return TRUE;
}

gboolean
mh_value_parse(MhValue *value, MhEncoding encoding, guint64 *storage)
{
    switch (encoding) {
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return parse_float(value, encoding, storage);
    case MH_ENCODING_NUMBER:
    case MH_ENCODING_ORDINAL: {
        gsize sign = value->length > 0 && value->data[0] == '-';
        return is_spelled_as((MhValue){ value->data + sign, value->length - sign }, IN_NUMBER);
    }
    case MH_ENCODING_TEMPORAL:
        return is_spelled_as(*value, IN_TIME);
    default:
        return TRUE;
    }
}

static gboolean
fail_row(const MhRowDecoder *self, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "row %" G_GUINT64_FORMAT " is not well-formed %s", self->rows_read + 1,
                   mh_format_names[self->format]);
}

static gboolean
split_row(MhRowDecoder *self, Cursor cursor)
{
    char separator = self->format == MH_FORMAT_TSV ? '\t' : ',';
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        MhValue *value = &self->row[i];
        *value = (MhValue){ NULL, 0 };
        if (i > 0 && (cursor.next == cursor.end || *cursor.next++ != separator))
            return FALSE;
        gboolean taken = self->format == MH_FORMAT_TSV   ? take_tsv(&cursor, value)
                         : self->format == MH_FORMAT_CSV ? take_csv(&cursor, value)
                                                         : take_sql(&cursor, column, value);
        if (!taken || (value->data != NULL && !mh_value_parse(value, column->encoding, &self->doubles[i])))
            return FALSE;
    }
    return cursor.next == cursor.end;
}

static gboolean
next_line(MhRowDecoder *self, Cursor *cursor, GError **error)
{
    gsize length = 0;
    if (!mh_window_next_line(&self->window, &cursor->next, &length, error))
        return FALSE;
    cursor->end = cursor->next != NULL ? cursor->next + length : NULL;
    return TRUE;
}

/* A line end within quotes is part of a value. */
static gboolean
next_csv_row(MhRowDecoder *self, Cursor *cursor, GError **error)
{
    MhWindow *window = &self->window;
    gboolean quoted = FALSE;
    for (gsize length = 0;; length++) {
        if (window->start + length == window->end) {
            gssize added = mh_window_fill(window, error);
            if (added <= 0)
                return added == 0 && (length == 0 || fail_row(self, error));
        }
        char *byte = window->buffer + window->start + length;
        quoted ^= *byte == '"';
        if (*byte == '\n' && !quoted) {
            *byte = '\0';
            *cursor = (Cursor){ byte - length, byte };
            window->start += length + 1;
            return TRUE;
        }
    }
}

/* The head has more than one line if a name holds a line end. */
static gboolean
pass_insert_head(MhRowDecoder *self, Cursor *line, GError **error)
{
    for (Cursor head = { self->insert_head->str, self->insert_head->str + self->insert_head->len };;) {
        if (line->next == NULL || find(line, '\0') != line->end || !accept(&head, line->next) || !accept(&head, "\n"))
            return fail_row(self, error);
        if (!next_line(self, line, error))
            return FALSE;
        if (head.next == head.end)
            return TRUE;
    }
}

static gboolean
next_sql_row(MhRowDecoder *self, Cursor *cursor, GError **error)
{
    do {
        if (!next_line(self, cursor, error))
            return FALSE;
    } while (self->rows_read == 0 && cursor->next != NULL && g_str_has_prefix(cursor->next, "SET "));

    if (!self->in_statement && cursor->next == NULL)
        return TRUE;
    if (!self->in_statement && !pass_insert_head(self, cursor, error))
        return FALSE;
    if (cursor->next == NULL || !accept(cursor, "(") || cursor->end - cursor->next < 2)
        return fail_row(self, error);
    cursor->end -= 2;
    self->in_statement = strcmp(cursor->end, "),") == 0;
    if (!self->in_statement && strcmp(cursor->end, ");") != 0)
        return fail_row(self, error);
    *cursor->end = '\0';
    return TRUE;
}

gboolean
mh_row_decoder_next(MhRowDecoder *self, const MhValue **row, GError **error)
{
    *row = NULL;
    if (self->limit == 0)
        return TRUE;
    self->limit--;
    if (self->foreign != NULL)
        return self->rows_read++ >= self->most || mh_foreign_rows_next(self->foreign, row, error);
    Cursor cursor = { NULL, NULL };
    gboolean found = self->format == MH_FORMAT_TSV   ? next_line(self, &cursor, error)
                     : self->format == MH_FORMAT_CSV ? next_csv_row(self, &cursor, error)
                                                     : next_sql_row(self, &cursor, error);
    if (!found || cursor.next == NULL)
        return found;
    if (!split_row(self, cursor))
        return fail_row(self, error);
    self->rows_read++;
    *row = self->row;
    return TRUE;
}

MhRowDecoder *
mh_row_decoder_new(const MhObject *table, MhFormat format, MhSource *source, guint64 largest_row)
{
    MhRowDecoder *self = g_new0(MhRowDecoder, 1);
    guint slots = table->columns->len + 1;
    self->table = table;
    self->format = format;
    self->limit = G_MAXUINT64;
    guint64 growth = 2;
    for (guint i = 0; format == MH_FORMAT_SQL && i < table->columns->len; i++)
        growth = mh_column_may_need_expression(table->columns->pdata[i]) ? MH_EXPRESSION_GROWTH : growth;
    guint64 longest_text = MIN(growth * MIN(largest_row, MH_LARGEST_ROW), 3 * MH_LARGEST_ROW);
    self->window = (MhWindow){ .source = source, .limit = longest_text + slots * VALUE_OVERHEAD };
    self->row = g_new0(MhValue, slots);
    self->doubles = g_new0(guint64, slots);
    self->insert_head = g_string_new(NULL);
    mh_append_insert_head(self->insert_head, table);
    return self;
}

MhRowDecoder *
mh_row_decoder_new_foreign(MhForeignRows *rows, guint64 most)
{
    return g_memdup2(&(MhRowDecoder){ .limit = G_MAXUINT64, .foreign = rows, .most = most }, sizeof(MhRowDecoder));
}

void
mh_row_decoder_limit(MhRowDecoder *self, guint64 rows)
{
    self->limit = rows;
}

void
mh_row_decoder_free(MhRowDecoder *self)
{
    g_clear_pointer(&self->foreign, mh_foreign_rows_free);
    g_clear_pointer(&self->window.source, mh_source_free);
    mh_window_clear(&self->window);
    g_free(self->row);
    g_free(self->doubles);
    g_clear_pointer(&self->insert_head, mh_string_free);
    g_free(self);
}
