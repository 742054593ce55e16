/* Input: a line of column kinds, then a chunk, which is tried with each compression. Whatever rows come out must be
 * safe to put into SQL, and must survive being written and read again. So must the same bytes, cut into values at each
 * '|'. */
#include "fuzz.h"
#include "myhaul/rows/values.h"
#include "parquet_rows.h"

#include <math.h>

#define MOST_COLUMNS 32
#define LARGEST_ROW 4096
#define MOST_BYTES 20000

static gboolean
is_float(const MhColumn *column)
{
    return column->encoding == MH_ENCODING_FLOAT || column->encoding == MH_ENCODING_DOUBLE;
}

static gboolean
is_safe(const MhColumn *column, MhValue value)
{
    if (value.data != NULL && is_float(column))
        return value.length == sizeof(double) && isfinite(mh_value_as_double(value));
    return value.data == NULL || mh_value_parse(&value, column->encoding, NULL);
}

static GArray *
values_new(void)
{
    return g_array_sized_new(TRUE, TRUE, sizeof(MhValue), 1);
}

static void
check_round_trip(const MhObject *table, const GArray *values)
{
    gsize rows = values->len / MAX(table->columns->len, 1);
    check_parquet_round_trip(table, MH_COMPRESSION_NONE, (const MhValue *)(gconstpointer)values->data, rows);
}

static void
read_as_chunk(const MhObject *table, MhCompression compression, MhValue file)
{
    MhSource *source = trickle_source_new(file.data, file.length, 1 + file.length % 97);
    g_autoptr(MhRowReader) reader = mh_parquet_reader_new(table, compression, source, LARGEST_ROW, MOST_BYTES);
    g_autoptr(GStringChunk) copies = g_string_chunk_new(LARGEST_ROW);
    g_autoptr(GArray) values = values_new();
    g_autoptr(GError) error = NULL;
    const MhValue *row = NULL;
    while (mh_row_reader_next(reader, &row, &error) && row != NULL) {
        for (guint i = 0; i < table->columns->len; i++) {
            MhValue copy = row[i];
            g_assert_true(is_safe(table->columns->pdata[i], copy));
            if (copy.data != NULL)
                copy.data = g_string_chunk_insert_len(copies, copy.data, (gssize)copy.length);
            g_array_append_val(values, copy);
        }
    }
    assert_outcome(error == NULL, error, MH_ERROR_DAMAGED);
    if (values->len > 0)
        check_round_trip(table, values);
}

static void
read_as_values(const MhObject *table, MhValue text)
{
    g_autoptr(GArray) values = values_new();
    for (const char *end = NULL; (end = memchr(text.data, '|', text.length)) != NULL;) {
        MhValue value = { text.data, (gsize)(end - text.data) };
        text = (MhValue){ end + 1, text.length - value.length - 1 };
        if (!is_safe(table->columns->pdata[values->len % table->columns->len], value))
            value = NULL_VALUE;
        g_array_append_val(values, value);
    }
    check_round_trip(table, values);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue rest = { (const char *)data, size };
    g_autofree char *kinds = g_strcanon(take_line(&rest), PARQUET_KINDS, 'u');
    if (strlen(kinds) > MOST_COLUMNS)
        return 0;
    g_autoptr(MhObject) table = typed_table_new(kinds);
    for (MhCompression compression = 0; compression < MH_COMPRESSIONS; compression++)
        read_as_chunk(table, compression, rest);
    if (table->columns->len > 0)
        read_as_values(table, rest);
    return 0;
}
