/* The row format tsv, as docs/format.md defines it. It is the default, and any other reaches LOAD DATA as TSV. */
#include "alphabets.h"
#include "myhaul/base/blocks.h"
#include "strict_reader.h"
#include "write_row.h"

static void append_row(GString *out, const GPtrArray *columns, const MhValue *row);

static const MhTextDialect dialect = {
    .null = "\\N",
    .field_end = "\t",
    .row_end = "\n",
    .escapes = { .prefix = '\\',
                 .specials = { '\\', '\t', '\n', '\r', '\0', '\0' },
                 .letters = { ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0' } },
    .has_bare_times = TRUE,
    .append_row = append_row,
};

/* In a longer row, escaping value by value costs little, and more often has something to do. */
#define LONGEST_PLAIN_ROW 1024
#define MOST_PLAIN_COLUMNS 64

/* Counts the backslashes, and the bytes up to a carriage return. It overwrites a block after `end`. */
static inline guint
count_specials(const char *start, char *end)
{
    G_STATIC_ASSERT((LONGEST_PLAIN_ROW + MOST_PLAIN_COLUMNS * MH_FLOAT_TEXT_SIZE) / sizeof(MhBlock) < G_MAXUINT8);
    memset(end, ' ', sizeof(MhBlock));
    MhBlock counts = { 0 };
    for (; start < end; start += sizeof(MhBlock)) {
        MhBlock block = mh_block_load(start);
        counts -= (MhBlock)((block <= '\r') | (block == '\\'));
    }
    guint count = 0;
    for (gsize i = 0; i < sizeof counts; i++)
        count += counts[i];
    return count;
}

/* Most rows have nothing to escape, which is cheaper to see in the whole line than in each value. Returns FALSE, and
 * appends nothing, for any other row. */
static inline gboolean
append_plain_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    guint count = columns->len;
    gsize size = 0;
    for (guint i = 0; i < count; i++)
        size += row[i].length;
    if (size > LONGEST_PLAIN_ROW || count == 0 || count > MOST_PLAIN_COLUMNS)
        return FALSE;
    char *start = mh_string_reserve(out, size + (gsize)count * VALUE_OVERHEAD);
    char *end = start;
    guint specials = count;
    MhColumn *const *column = (MhColumn *const *)columns->pdata;
    for (guint i = 0; i < count; i++) {
        MhEncoding encoding = column[i]->encoding;
        if (row[i].data == NULL) {
            end = write_word(end, dialect.null);
            specials++;
        } else if (encoding == MH_ENCODING_FLOAT || encoding == MH_ENCODING_DOUBLE) {
            end = mh_float_write(end, mh_value_as_double(row[i]), encoding);
        } else {
            end = mh_copy_short(end, row[i].data, row[i].length);
        }
        *end++ = '\t';
    }
    end[-1] = '\n';
    gboolean is_plain = count_specials(start, end) == specials;
    mh_string_advance(out, is_plain ? end : start);
    return is_plain;
}

static void
append_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    if (!append_plain_row(out, columns, row))
        append_row_in(&dialect, out, columns, row);
}

#define SPAN 64

G_STATIC_ASSERT(MH_WINDOW_SLACK >= SPAN);

/* Finds the tabs, backslashes and NULs of a line, a span at a time, so that no value waits for the one before it. */
typedef struct {
    char *span;
    guint64 stops; /* a bit for each that has not been taken */
} Scanner;

static inline Scanner
scan(char *span)
{
    guint64 stops = 0;
    for (gsize at = 0; at < SPAN; at += sizeof(MhBlock)) {
        MhBlock bytes = mh_block_load(span + at);
        stops |= (guint64)mh_block_bits((MhBlock)((bytes == '\t') | (bytes == '\\') | (bytes == 0))) << at;
    }
    return (Scanner){ span, stops };
}

static inline char *
take_stop(Scanner *self)
{
    while (self->stops == 0)
        *self = scan(self->span + SPAN);
    char *stop = self->span + __builtin_ctzll(self->stops);
    self->stops &= self->stops - 1;
    return stop;
}

/* Whether mh_value_parse() would pass it unchanged. It reads beyond the value, and may say no when in doubt. */
static inline gboolean
is_plainly_right(MhValue value, MhEncoding encoding)
{
    if (encoding >= MH_ENCODING_TEXT)
        return TRUE;
    if (value.length - 1 >= 2 * sizeof(MhBlock))
        return FALSE;
    guint64 strangers = G_MAXUINT64;
    if (encoding == MH_ENCODING_NUMBER)
        strangers = find_strangers(mh_block_load(value.data), IN_NUMBER) | G_MAXUINT64 << sizeof(MhBlock);
    else if (encoding == MH_ENCODING_TEMPORAL)
        strangers = find_strangers(mh_block_load(value.data), IN_TIME) |
                    find_strangers(mh_block_load(value.data + sizeof(MhBlock)), IN_TIME) << sizeof(MhBlock);
    return strangers << (64 - value.length) == 0;
}

/* Returns where it ends, or NULL. */
static char *
take_odd_value(MhCursor cursor, MhValue *value)
{
    *value = (MhValue){ NULL, 0 };
    gboolean is_taken = take_text(&cursor, "\\N") || take_escaped(&cursor, '\t', "\\tnr0", "\\\t\n\r\0", value);
    return is_taken ? cursor.next : NULL;
}

/* The table has a column. */
static inline gboolean
split_line(MhStrictReader *self, MhCursor line)
{
    MhColumn *const *columns = (MhColumn *const *)self->table->columns->pdata;
    MhValue *row = self->row;
    Scanner scanner = scan(line.next);
    for (guint i = 0, last = self->table->columns->len - 1;; i++) {
        char *end = take_stop(&scanner);
        MhValue value = { line.next, (gsize)(end - line.next) };
        row[i] = value;
        if (G_UNLIKELY(*end != '\t') && end != line.end) {
            end = take_odd_value(line, &row[i]);
            if (end == NULL || (*end != '\t' && end != line.end))
                return FALSE;
            value = row[i];
            scanner = scan(end + (end != line.end));
        }
        if (value.data != NULL && !is_plainly_right(value, columns[i]->encoding) &&
            !mh_value_parse(&row[i], columns[i]->encoding, &self->doubles[i]))
            return FALSE;
        if (i == last || end == line.end)
            return i == last && end == line.end;
        line.next = end + 1;
    }
}

static gboolean
next_row(MhRowReader *reader, const MhValue **row, GError **error)
{
    MhStrictReader *self = (MhStrictReader *)reader;
    MhCursor line = { 0 };
    if (!read_line(self, &line, error))
        return FALSE;
    if (line.next == NULL)
        return TRUE;
    if (self->table->columns->len > 0 ? !split_line(self, line) : line.next != line.end)
        return mh_strict_reader_fail(self, error);
    self->rows_read++;
    *row = self->row;
    return TRUE;
}

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    return &mh_strict_reader_new(table, MH_FORMAT_TSV, source, largest_row, 2, next_row)->reader;
}

const MhRowFormat mh_tsv_format = {
    .dialect = &dialect,
    .load_data_clauses = "",
    .new_writer = mh_text_writer_new,
    .new_reader = new_reader,
};
