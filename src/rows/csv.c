/* The row format csv, as docs/format.md defines it. */
#include "strict_reader.h"
#include "write_row.h"

static void append_row(GString *out, const GPtrArray *columns, const MhValue *row);

static const MhTextDialect dialect = {
    .null = "NULL",
    .field_end = ",",
    .row_end = "\n",
    .quote = '"',
    .escapes = { .prefix = '"', .specials = { '"', '"', '"', '"', '"', '"' }, .letters = { ['"'] = '"' } },
    .has_bare_times = TRUE,
    .append_row = append_row,
};

static void
append_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    append_row_in(&dialect, out, columns, row);
}

static inline gboolean
take_value(MhCursor *cursor, G_GNUC_UNUSED const MhColumn *column, MhValue *value)
{
    if (take_text(cursor, "NULL"))
        return TRUE;
    if (!take_text(cursor, "\"")) {
        *value = take_until(cursor, ',');
        return TRUE;
    }
    *value = take_until(cursor, '"');
    while (take_text(cursor, "\"\"")) {
        /* The part moves up, with one of the two quotes before it. */
        MhValue part = take_until(cursor, '"');
        memmove((char *)value->data + value->length, part.data - 1, part.length + 1);
        value->length += part.length + 1;
    }
    return take_text(cursor, "\"");
}

/* A line end within quotes is part of a value. */
static gboolean
next_row(MhRowReader *reader, const MhValue **row, GError **error)
{
    MhStrictReader *self = (MhStrictReader *)reader;
    MhWindow *window = &self->window;
    gboolean is_quoted = FALSE;
    for (gsize length = 0;; length++) {
        if (window->start + length == window->end) {
            gssize added = mh_window_fill(window, error);
            if (added <= 0)
                return added == 0 && (length == 0 || mh_strict_reader_fail(self, error));
        }
        char *byte = window->buffer + window->start + length;
        is_quoted ^= *byte == '"';
        if (*byte == '\n' && !is_quoted) {
            *byte = '\0';
            window->start += length + 1;
            return split_row(self, (MhCursor){ .next = byte - length, .end = byte }, ',', take_value, row, error);
        }
    }
}

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    return &mh_strict_reader_new(table, MH_FORMAT_CSV, source, largest_row, 2, next_row)->reader;
}

const MhRowFormat mh_csv_format = {
    .dialect = &dialect,
    .load_data_clauses = "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY ''",
    .new_writer = mh_text_writer_new,
    .new_reader = new_reader,
};
