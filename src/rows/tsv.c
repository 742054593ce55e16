/* The row format tsv, as docs/format.md defines it. It is the default, and any other reaches LOAD DATA as TSV. */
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

static void
append_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    append_row_in(&dialect, out, columns, row);
}

/* Most values are too short for memchr() to pay. */
static inline char *
find_tab_or_backslash(const MhCursor *cursor)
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
take_value(MhCursor *cursor, G_GNUC_UNUSED const MhColumn *column, MhValue *value)
{
    char *end = find_tab_or_backslash(cursor);
    if (*end == '\\')
        return take_text(cursor, "\\N") || take_escaped(cursor, '\t', "\\tnr0", "\\\t\n\r\0", value);
    *value = (MhValue){ cursor->next, (gsize)(end - cursor->next) };
    cursor->next = end;
    return TRUE;
}

static gboolean
next_row(MhRowReader *reader, const MhValue **row, GError **error)
{
    MhStrictReader *self = (MhStrictReader *)reader;
    MhCursor line = { 0 };
    if (!read_line(self, &line, error))
        return FALSE;
    return line.next == NULL || split_row(self, line, '\t', take_value, row, error);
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
