#include "commented.h"
#include "escape.h"
#include "myhaul/base/bytes.h"
#include "myhaul/rows/rows.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"

#define STATEMENT_SIZE ((gsize)1000 * 1000)
/* The most that a value needs beyond twice its length: digits, or quotes and an introducer, and a separator. */
#define VALUE_OVERHEAD 96

/* Lets the stock client load a file exactly. */
#define SQL_PREAMBLE                                                                                                   \
    "SET NAMES utf8mb4;\n"                                                                                             \
    "SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', foreign_key_checks = 0, "       \
    "autocommit = 1;\n"
#define SQL_HISTORY_PREAMBLE "SET system_versioning_insert_history = 1;\n"

struct MhRowEncoder {
    const MhObject *table;
    MhFormat format;
    gboolean started;
    gsize statement_size; /* of the INSERT that is open, or 0 */
};

static inline char *
write_bytes(char *out, MhValue value)
{
    return mh_copy_short(out, value.data, value.length);
}

static inline char *
write_quoted(char *out, MhValue value, char quote, MhFormat format)
{
    *out++ = quote;
    out = mh_escape(out, value.data, value.length, &mh_escapes[format]);
    *out++ = quote;
    return out;
}

static inline char *
write_tsv(char *out, const MhColumn *column, MhValue value)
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
        return write_bytes(out, value);
    default:
        return mh_escape(out, value.data, value.length, &mh_escapes[MH_FORMAT_TSV]);
    }
}

static inline char *
write_csv(char *out, const MhColumn *column, MhValue value)
{
    if (value.data == NULL)
        return stpcpy(out, "NULL");
    if (column->encoding == MH_ENCODING_TEXT || column->encoding == MH_ENCODING_BINARY ||
        column->encoding == MH_ENCODING_PARSED)
        return write_quoted(out, value, '"', MH_FORMAT_CSV);
    return write_tsv(out, column, value);
}

static char *
write_hex(char *out, const char *charset, MhValue value)
{
    if (charset != NULL)
        out = stpcpy(stpcpy(stpcpy(out, "_"), charset), " ");
    return stpcpy(mh_hex_write(stpcpy(out, "X'"), value.data, value.length), "'");
}

/* Text is quoted only where the way through utf8mb4 is sure to leave its bytes alone. */
static char *
write_sql_text(char *out, const char *charset, MhValue value)
{
    if (mh_charset_is_utf8(charset) || value.length == 0)
        return write_quoted(out, value, '\'', MH_FORMAT_SQL);
    gboolean is_ascii = strcmp(charset, "ascii") == 0;
    if ((is_ascii || strcmp(charset, "latin1") == 0) && mh_is_ascii(value.data, value.length))
        return write_quoted(out, value, '\'', MH_FORMAT_SQL);
    /* A column may hold bytes that the introducer _ascii refuses. */
    return write_hex(out, is_ascii ? NULL : charset, value);
}

static char *
write_sql_float(char *out, const MhColumn *column, MhValue value)
{
    char *end = mh_float_write(out, mh_value_as_double(value), column->encoding);
    /* Without an exponent it would be an integer or a DECIMAL, and neither has a negative zero. */
    return memchr(out, 'e', (gsize)(end - out)) != NULL ? end : stpcpy(end, "e0");
}

static char *
write_sql(char *out, const MhColumn *column, MhValue value)
{
    if (value.data == NULL)
        return stpcpy(out, "NULL");
    switch (column->encoding) {
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return write_sql_float(out, column, value);
    case MH_ENCODING_NUMBER:
    case MH_ENCODING_ORDINAL:
        return write_bytes(out, value);
    case MH_ENCODING_TEXT:
        return write_sql_text(out, column->charset, value);
    case MH_ENCODING_BINARY:
        return write_hex(out, NULL, value);
    default:
        return write_quoted(out, value, '\'', MH_FORMAT_SQL);
    }
}

void
mh_append_sql_value(GString *out, const MhColumn *column, MhValue value)
{
    mh_string_advance(out, write_sql(mh_string_reserve(out, 2 * value.length + VALUE_OVERHEAD), column, value));
}

void
mh_append_insert_head(GString *out, const MhObject *table)
{
    mh_sql_append(out, "INSERT INTO %N (", table->name);
    mh_sql_append_columns(out, table->columns);
    g_string_append(out, ") VALUES\n");
}

static inline void
append_values(GString *out, const GPtrArray *columns, const MhValue *row, char separator, char terminator,
              char *(*write)(char *, const MhColumn *, MhValue))
{
    gsize size = 1;
    for (guint i = 0; i < columns->len; i++)
        size += 2 * row[i].length + VALUE_OVERHEAD;
    char *end = mh_string_reserve(out, size);
    for (guint i = 0; i < columns->len; i++) {
        end = write(end, columns->pdata[i], row[i]);
        *end++ = separator;
    }
    end -= columns->len > 0;
    *end++ = terminator;
    mh_string_advance(out, end);
}

static void
append_sql_row(MhRowEncoder *self, const MhValue *row, GString *out)
{
    if (!self->started)
        g_string_append(out, self->table->row_start != NULL ? SQL_PREAMBLE SQL_HISTORY_PREAMBLE : SQL_PREAMBLE);
    self->started = TRUE;

    gsize row_size = 0;
    for (guint i = 0; i < self->table->columns->len; i++)
        row_size += 2 * row[i].length;
    if (self->statement_size + row_size > STATEMENT_SIZE)
        mh_row_encoder_finish(self, out);

    gsize start = out->len;
    if (self->statement_size == 0)
        mh_append_insert_head(out, self->table);
    else
        g_string_append(out, ",\n");
    g_string_append_c(out, '(');
    for (guint i = 0; i < self->table->columns->len; i++) {
        const MhColumn *column = self->table->columns->pdata[i];
        if (i > 0)
            g_string_append_c(out, ',');
        if (!mh_column_may_need_expression(column) || !mh_append_commented_value(out, column, row[i]))
            mh_append_sql_value(out, column, row[i]);
    }
    g_string_append_c(out, ')');
    self->statement_size += out->len - start;
}

MhRowEncoder *
mh_row_encoder_new(const MhObject *table, MhFormat format)
{
    MhRowEncoder *self = g_new(MhRowEncoder, 1);
    *self = (MhRowEncoder){ .table = table, .format = format };
    return self;
}

void
mh_row_encoder_add(MhRowEncoder *self, const MhValue *row, GString *out)
{
    if (self->format == MH_FORMAT_TSV)
        append_values(out, self->table->columns, row, '\t', '\n', write_tsv);
    else if (self->format == MH_FORMAT_CSV)
        append_values(out, self->table->columns, row, ',', '\n', write_csv);
    else
        append_sql_row(self, row, out);
}

void
mh_row_encoder_finish(MhRowEncoder *self, GString *out)
{
    if (self->statement_size > 0)
        g_string_append(out, ";\n");
    self->statement_size = 0;
}

void
mh_row_encoder_free(MhRowEncoder *self)
{
    g_free(self);
}
