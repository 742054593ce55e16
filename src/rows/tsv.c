/* The row format tsv, as docs/format.md defines it. It is the default, and any other format reaches LOAD DATA as TSV,
 * so it has a writer and a reader of its own, made for speed. The reader takes only what the writer writes. */
#include "formats.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/window.h"
#include "myhaul/rows/float_text.h"
#include "myhaul/rows/text_writer.h"
#include "myhaul/rows/values.h"

static void append_row(GString *out, const GPtrArray *columns, const MhValue *row);

static const MhTextDialect dialect = {
    .null = "\\N",
    .field_end = "\t",
    .line_end = "\n",
    .escapes = { .prefix = '\\',
                 .specials = { '\\', '\t', '\n', '\r', '\0', '\0' },
                 .letters = { ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0' } },
    .append_row = append_row,
};

static inline char *
write_value(char *out, const MhColumn *column, MhValue value)
{
    if (value.data == NULL)
        return mh_copy_short(out, "\\N", 2);
    switch (column->encoding) {
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return mh_float_write(out, mh_value_as_double(value), column->encoding);
    case MH_ENCODING_NUMBER:
    case MH_ENCODING_ORDINAL:
    case MH_ENCODING_TEMPORAL:
        return mh_copy_short(out, value.data, value.length);
    default:
        return mh_escape(out, value.data, value.length, &dialect.escapes);
    }
}

static void
append_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    gsize size = 1;
    for (guint i = 0; i < columns->len; i++)
        size += 2 * row[i].length + MH_FLOAT_TEXT_SIZE + 1;
    char *end = mh_string_reserve(out, size);
    for (guint i = 0; i < columns->len; i++) {
        end = write_value(end, columns->pdata[i], row[i]);
        *end++ = '\t';
    }
    end -= columns->len > 0;
    *end++ = '\n';
    mh_string_advance(out, end);
}

typedef struct {
    MhRowReader reader;
    const MhObject *table;
    MhWindow window;
    MhValue *row;
    guint64 *doubles;
    guint64 rows_read;
} Reader;

/* What is left of a row's text, which ends with NUL. */
typedef struct {
    char *next;
    char *end;
} Cursor;

/* Resolves backslashes in place, up to the next tab, and leaves the cursor there. */
static gboolean
take_escaped(Cursor *cursor, MhValue *value)
{
    static const char letters[] = "\\tnr0";
    static const char meanings[] = "\\\t\n\r\0";
    char *out = cursor->next;
    value->data = out;
    for (; cursor->next < cursor->end && *cursor->next != '\t'; cursor->next++) {
        char byte = *cursor->next;
        if (byte == '\\') {
            cursor->next++;
            const char *letter = *cursor->next != '\0' ? strchr(letters, *cursor->next) : NULL;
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
take_value(Cursor *cursor, MhValue *value)
{
    char *end = find_tab_or_backslash(cursor);
    if (end == cursor->end || *end == '\t') {
        *value = (MhValue){ cursor->next, (gsize)(end - cursor->next) };
        cursor->next = end;
        return TRUE;
    }
    if (end != cursor->next || end[1] != 'N')
        return take_escaped(cursor, value);
    *value = (MhValue){ NULL, 0 };
    cursor->next += strlen("\\N");
    return TRUE;
}

static gboolean
split_row(const Reader *self, Cursor cursor)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        MhValue *value = &self->row[i];
        if (i > 0 && *cursor.next != '\t')
            return FALSE;
        cursor.next += i > 0;
        if (!take_value(&cursor, value))
            return FALSE;
        if (value->data != NULL && !mh_value_parse(value, column->encoding, &self->doubles[i]))
            return FALSE;
    }
    return cursor.next == cursor.end;
}

static gboolean
reader_next(MhRowReader *reader, const MhValue **row, GError **error)
{
    Reader *self = (Reader *)reader;
    char *line = NULL;
    gsize length = 0;
    if (!mh_window_next_line(&self->window, &line, &length, error))
        return FALSE;
    if (line == NULL)
        return TRUE;
    self->rows_read++;
    if (!split_row(self, (Cursor){ .next = line, .end = line + length }))
        return mh_fail(error, MH_ERROR_DAMAGED, "row %" G_GUINT64_FORMAT " is not well-formed tsv", self->rows_read);
    *row = self->row;
    return TRUE;
}

static void
reader_free(MhRowReader *reader)
{
    Reader *self = (Reader *)reader;
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self->row);
    g_free(self->doubles);
    g_free(self);
}

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    Reader *self = g_new(Reader, 1);
    *self = (Reader){ .reader = { .next = reader_next, .free = reader_free, .limit = G_MAXUINT64 },
                      .table = table,
                      .window = { .source = source, .limit = mh_row_text_limit(table, largest_row, 2) },
                      .row = g_new0(MhValue, table->columns->len + 1),
                      .doubles = g_new0(guint64, table->columns->len + 1) };
    return &self->reader;
}

const MhRowFormat mh_tsv_format = {
    .dialect = &dialect,
    .load_data_clauses = "",
    .new_writer = mh_text_writer_new,
    .new_reader = new_reader,
};
