#include "myhaul/rows/text_writer.h"

#include "commented.h"
#include "myhaul/base/bytes.h"
#include "myhaul/rows/float_text.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

/* Small enough to stay in the processor's cache on its way to the compressor. */
#define BLOCK_SIZE ((gsize)128 * 1024)
/* The most that a value needs beyond twice its length: digits, or quotes and an introducer, and a separator. */
#define VALUE_OVERHEAD 96

typedef struct {
    MhRowWriter writer;
    const MhObject *table;
    MhTextDialect dialect;
    MhSink *sink;
    GString *block;
    GString *opening;     /* what precedes the first row */
    GString *head;        /* of each INSERT, up to VALUES */
    gsize statement_size; /* of the INSERT that is open, or 0 */
} TextWriter;

/* stpcpy() without the call, which costs more than a separator's few bytes. */
static inline char *
write_short(char *out, const char *text)
{
    while (*text != '\0')
        *out++ = *text++;
    return out;
}

static inline char *
write_string(char *out, const MhTextDialect *dialect, MhValue value)
{
    gsize quotes = dialect->quote != '\0';
    *out = dialect->quote;
    out = mh_escape(out + quotes, value.data, value.length, &dialect->escapes);
    *out = dialect->quote;
    return out + quotes;
}

static char *
write_hex_literal(char *out, MhValue value)
{
    return stpcpy(mh_hex_write(stpcpy(out, "X'"), value.data, value.length), "'");
}

static char *
write_for_utf8mb4(char *out, const MhTextDialect *dialect, const char *charset, MhValue value)
{
    if (mh_charset_is_utf8(charset) || value.length == 0)
        return write_string(out, dialect, value);
    gboolean is_ascii = strcmp(charset, "ascii") == 0;
    if ((is_ascii || strcmp(charset, "latin1") == 0) && mh_is_ascii(value.data, value.length))
        return write_string(out, dialect, value);
    /* A column may hold bytes that the introducer _ascii refuses. */
    if (!is_ascii)
        out = stpcpy(stpcpy(stpcpy(out, "_"), charset), " ");
    return write_hex_literal(out, value);
}

static inline char *
write_value(char *out, const MhTextDialect *dialect, const MhColumn *column, MhValue value)
{
    if (value.data == NULL)
        return write_short(out, dialect->null);
    if (column->encoding == MH_ENCODING_NUMBER || column->encoding == MH_ENCODING_ORDINAL)
        return mh_copy_short(out, value.data, value.length);
    if (column->encoding == MH_ENCODING_FLOAT || column->encoding == MH_ENCODING_DOUBLE) {
        char *end = mh_float_write(out, mh_value_as_double(value), column->encoding);
        /* Without an exponent it would be an integer or a DECIMAL, and neither has a negative zero. */
        return dialect->is_sql && memchr(out, 'e', (gsize)(end - out)) == NULL ? stpcpy(end, "e0") : end;
    }
    switch (dialect->notations[column->encoding]) {
    case MH_NOTATION_PLAIN:
        return mh_copy_short(out, value.data, value.length);
    case MH_NOTATION_HEX:
        return value.length > 0 ? mh_hex_write(stpcpy(out, dialect->is_sql ? "0x" : ""), value.data, value.length)
                                : write_string(out, dialect, value);
    case MH_NOTATION_HEX_LITERAL:
        return write_hex_literal(out, value);
    case MH_NOTATION_FOR_UTF8MB4:
        return write_for_utf8mb4(out, dialect, column->charset, value);
    case MH_NOTATION_CONVERTED:
        return stpcpy(write_string(stpcpy(out, "CONVERT("), dialect, value), " USING UTF8MB4)");
    default:
        return write_string(out, dialect, value);
    }
}

void
mh_append_value(GString *out, const MhTextDialect *dialect, const MhColumn *column, MhValue value)
{
    char *end = mh_string_reserve(out, 2 * value.length + VALUE_OVERHEAD);
    mh_string_advance(out, write_value(end, dialect, column, value));
}

void
mh_append_insert_head(GString *out, const MhObject *table, MhDuplicatePolicy duplicates)
{
    static const char *const verbs[] = {
        [MH_DUPLICATES_FAIL] = "INSERT", [MH_DUPLICATES_IGNORE] = "INSERT IGNORE", [MH_DUPLICATES_REPLACE] = "REPLACE"
    };
    mh_sql_append(out, "%s INTO %N (", verbs[duplicates], table->name);
    mh_sql_append_columns(out, table->columns);
    g_string_append_c(out, ')');
}

static void
append_opening(GString *out, const MhObject *table, const MhTextDialect *dialect)
{
    if (dialect->is_sql) {
        g_string_append(out, dialect->preamble);
        if (table->row_start != NULL && dialect->history_preamble != NULL)
            g_string_append(out, dialect->history_preamble);
    } else if (dialect->has_header) {
        for (guint i = 0; i < table->columns->len; i++) {
            const char *name = ((const MhColumn *)table->columns->pdata[i])->name;
            g_string_append(out, i > 0 ? dialect->field_end : "");
            char *end = mh_string_reserve(out, 2 * strlen(name) + VALUE_OVERHEAD);
            mh_string_advance(out, write_string(end, dialect, (MhValue){ name, strlen(name) }));
        }
        g_string_append(out, dialect->line_end);
    }
}

static void
append_delimited_row(const TextWriter *self, const MhValue *row)
{
    const GPtrArray *columns = self->table->columns;
    gsize size = MH_LONGEST_SEPARATOR;
    for (guint i = 0; i < columns->len; i++)
        size += 2 * row[i].length + VALUE_OVERHEAD;
    char *end = mh_string_reserve(self->block, size);
    for (guint i = 0; i < columns->len; i++) {
        if (i > 0)
            end = write_short(end, self->dialect.field_end);
        end = write_value(end, &self->dialect, columns->pdata[i], row[i]);
    }
    mh_string_advance(self->block, write_short(end, self->dialect.line_end));
}

static void
append_insert_row(TextWriter *self, const MhValue *row)
{
    const MhTextDialect *dialect = &self->dialect;
    GString *out = self->block;
    gsize start = out->len;
    gsize estimate = 0;
    g_string_append(out, self->statement_size == 0 ? self->head->str : ",");
    g_string_append(out, dialect->has_leading_commas ? "(" : "\n(");
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        if (i > 0)
            g_string_append_c(out, ',');
        if (!mh_column_may_need_expression(column) || !mh_append_commented_value(out, column, row[i]))
            mh_append_value(out, dialect, column, row[i]);
        estimate += 2 * row[i].length;
    }
    g_string_append(out, dialect->has_leading_commas ? ")\n" : ")");

    /* Where a statement ends must never change, since backups share the chunks whose bytes are the same. */
    gboolean fits = dialect->has_leading_commas ? self->statement_size + out->len - start < dialect->statement_size
                                                : self->statement_size + estimate <= dialect->statement_size;
    if (self->statement_size > 0 && !fits) {
        g_autofree char *restart = g_strconcat("\n", self->head->str, NULL);
        out->str[start] = ';';
        g_string_insert(out, (gssize)start + 1, restart);
        start += strlen(";\n");
        self->statement_size = 0;
    }
    self->statement_size += out->len - start;
}

static gboolean
writer_add(MhRowWriter *writer, const MhValue *row, GError **error)
{
    TextWriter *self = (TextWriter *)writer;
    gsize start = self->block->len;
    if (writer->bytes == 0)
        g_string_append_len(self->block, self->opening->str, (gssize)self->opening->len);
    if (self->dialect.append_row != NULL)
        self->dialect.append_row(self->block, self->table->columns, row);
    else if (self->dialect.is_sql)
        append_insert_row(self, row);
    else
        append_delimited_row(self, row);
    writer->bytes += self->block->len - start;
    return self->block->len < BLOCK_SIZE || mh_sink_drain(self->sink, self->block, NULL, error);
}

static gboolean
writer_finish(MhRowWriter *writer, GError **error)
{
    TextWriter *self = (TextWriter *)writer;
    const char *ending = self->statement_size > 0 ? ";\n" : "";
    writer->bytes += strlen(ending);
    if (!mh_sink_drain(self->sink, g_string_append(self->block, ending), NULL, error))
        return FALSE;
    return self->sink->finish(self->sink, error);
}

static void
writer_free(MhRowWriter *writer)
{
    TextWriter *self = (TextWriter *)writer;
    mh_sink_free(self->sink);
    g_string_free(self->block, TRUE);
    g_string_free(self->opening, TRUE);
    g_string_free(self->head, TRUE);
    g_free(self);
}

MhRowWriter *
mh_text_writer_new(const MhObject *table, const MhTextDialect *dialect, MhSink *sink)
{
    TextWriter *self = g_new(TextWriter, 1);
    *self = (TextWriter){ .writer = { .add = writer_add, .finish = writer_finish, .free = writer_free },
                          .table = table,
                          .dialect = *dialect,
                          .sink = sink,
                          .block = g_string_new(NULL),
                          .opening = g_string_new(NULL),
                          .head = g_string_new(NULL) };
    append_opening(self->opening, table, dialect);
    mh_append_insert_head(self->head, table, dialect->duplicates);
    g_string_append(self->head, " VALUES");
    return &self->writer;
}
