/* The row format sql, as docs/format.md defines it: INSERTs that the mysql client loads exactly. */
#include "strict_reader.h"
#include "write_row.h"

static void append_row(GString *out, const GPtrArray *columns, const MhValue *row);

static const MhTextDialect dialect = {
    .null = "NULL",
    .field_end = ",",
    .row_end = ")",
    .quote = '\'',
    .escapes = { .prefix = '\\',
                 .specials = { '\\', '\'', '\n', '\r', '\0', 0x1a },
                 .letters = { ['\\'] = '\\', ['\''] = '\'', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0', [0x1a] = 'Z' } },
    .append_row = append_row,
    .is_sql = TRUE,
    .is_for_utf8mb4 = TRUE,
    .preamble = "SET NAMES utf8mb4;\n"
                "SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', "
                "foreign_key_checks = 0, autocommit = 1;\n",
    .history_preamble = "SET system_versioning_insert_history = 1;\n",
    .statement_size = (gsize)1000 * 1000,
};

static void
append_row(GString *out, const GPtrArray *columns, const MhValue *row)
{
    append_row_in(&dialect, out, columns, row);
}

void
mh_append_sql_value(GString *out, const MhColumn *column, MhValue value)
{
    char *end = mh_string_reserve(out, 2 * value.length + VALUE_OVERHEAD);
    mh_string_advance(out, write_value(end, &dialect, column, value));
}

static gboolean
take_commented(MhCursor *cursor, MhValue *value)
{
    if (!take_escaped(cursor, '\'', "\\'nr0Z/", "\\'\n\r\0\x1a/", value) || cursor->next == cursor->end)
        return FALSE;
    cursor->next = (char *)mh_skip_commented_expression(cursor->next + 1, cursor->end);
    return cursor->next != NULL;
}

/* Takes only a literal of the column's kind, since the mysql client would give any other a different value. */
static inline gboolean
take_value(MhCursor *cursor, const MhColumn *column, MhValue *value)
{
    if (take_text(cursor, "NULL"))
        return TRUE;
    if (mh_column_may_need_expression(column) && take_text(cursor, MH_COMMENTED_VALUE_START))
        return take_commented(cursor, value);
    MhEncoding encoding = column->encoding;
    if (encoding == MH_ENCODING_NUMBER || encoding == MH_ENCODING_ORDINAL || encoding == MH_ENCODING_FLOAT ||
        encoding == MH_ENCODING_DOUBLE) {
        *value = take_until(cursor, ',');
        return TRUE;
    }
    if (take_text(cursor, "'"))
        return take_escaped(cursor, '\'', "\\'nr0Z", "\\'\n\r\0\x1a", value) && take_text(cursor, "'");
    gboolean has_introducer = encoding == MH_ENCODING_TEXT && take_text(cursor, "_");
    if (has_introducer && !take_text(cursor, column->charset))
        return FALSE;
    if (!take_text(cursor, has_introducer ? " X'" : "X'"))
        return FALSE;
    MhValue hex = take_until(cursor, '\'');
    *value = (MhValue){ hex.data, hex.length / 2 };
    return take_text(cursor, "'") && mh_hex_read((char *)hex.data, hex.data, hex.length);
}

/* The head has more than one line if a name holds a line end. */
static gboolean
pass_head(MhStrictReader *self, MhCursor *line, GError **error)
{
    for (const char *head = self->head->str; *head != '\0';) {
        gsize length = strcspn(head, "\n");
        if (line->next == NULL || (gsize)(line->end - line->next) != length || memcmp(line->next, head, length) != 0)
            return mh_strict_reader_fail(self, error);
        if (!read_line(self, line, error))
            return FALSE;
        head += length + 1;
    }
    return TRUE;
}

static gboolean
next_row(MhRowReader *reader, const MhValue **row, GError **error)
{
    MhStrictReader *self = (MhStrictReader *)reader;
    MhCursor line = { 0 };
    do {
        if (!read_line(self, &line, error))
            return FALSE;
    } while (self->rows_read == 0 && line.next != NULL && g_str_has_prefix(line.next, "SET "));

    if (!self->is_in_statement && line.next == NULL)
        return TRUE;
    if (!self->is_in_statement && !pass_head(self, &line, error))
        return FALSE;
    if (line.next == NULL || !take_text(&line, "(") || line.end - line.next < 2)
        return mh_strict_reader_fail(self, error);
    line.end -= 2;
    self->is_in_statement = memcmp(line.end, "),", 2) == 0;
    if (!self->is_in_statement && memcmp(line.end, ");", 2) != 0)
        return mh_strict_reader_fail(self, error);
    *line.end = '\0';
    return split_row(self, line, ',', take_value, row, error);
}

static MhRowReader *
new_reader(const MhObject *table, MhSource *source, guint64 largest_row)
{
    guint growth = 2;
    for (guint i = 0; i < table->columns->len; i++)
        if (mh_column_may_need_expression(table->columns->pdata[i]))
            growth = MH_EXPRESSION_GROWTH;
    MhStrictReader *self = mh_strict_reader_new(table, MH_FORMAT_SQL, source, largest_row, growth, next_row);
    mh_append_insert_head(self->head, table, MH_DUPLICATES_FAIL);
    g_string_append(self->head, " VALUES\n");
    return &self->reader;
}

/* It has no clauses, because such a file is never run as it is: it could hold any statement, and TSV loads faster. */
const MhRowFormat mh_sql_format = { .dialect = &dialect, .new_writer = mh_text_writer_new, .new_reader = new_reader };
