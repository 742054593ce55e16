/* What the unit test and the fuzz target of the row format parquet share. */
#pragma once

#include "myhaul/rows/parquet.h"
#include "support.h"

#define PARQUET_KINDS "tTiIqQymMnNwWxdaAbcCfFeulsjB"

typedef struct {
    const char *type;
    const char *charset;
    const char *arguments;
    MhEncoding encoding;
    guint precision;
    guint scale;
    gboolean is_unsigned;
} ColumnModel;

/* A table with a column for each of `kinds`. */
static inline MhObject *
typed_table_new(const char *kinds)
{
    static const ColumnModel columns[] = {
        ['t'] = { .type = "tinyint", .precision = 3 },
        ['T'] = { .type = "tinyint", .precision = 3, .is_unsigned = TRUE },
        ['i'] = { .type = "int", .precision = 10 },
        ['I'] = { .type = "int", .precision = 10, .is_unsigned = TRUE },
        ['q'] = { .type = "bigint", .precision = 19 },
        ['Q'] = { .type = "bigint", .precision = 20, .is_unsigned = TRUE },
        ['y'] = { .type = "year" },
        ['m'] = { .type = "decimal", .precision = 9, .scale = 2 },
        ['M'] = { .type = "decimal", .precision = 18, .scale = 5 },
        ['n'] = { .type = "decimal", .precision = 18, .scale = 18 },
        ['N'] = { .type = "bigint" },
        ['w'] = { .type = "decimal", .precision = 38, .scale = 10 },
        ['W'] = { .type = "decimal", .precision = 38, .scale = 38 },
        ['x'] = { .type = "decimal", .precision = 65, .scale = 2 },
        ['d'] = { .type = "date", .encoding = MH_ENCODING_TEMPORAL },
        ['a'] = { .type = "datetime", .encoding = MH_ENCODING_TEMPORAL },
        ['A'] = { .type = "timestamp", .encoding = MH_ENCODING_TEMPORAL, .arguments = "6" },
        ['b'] = { .type = "datetime", .encoding = MH_ENCODING_TEMPORAL, .arguments = "2" },
        ['c'] = { .type = "time", .encoding = MH_ENCODING_TEMPORAL },
        ['C'] = { .type = "time", .encoding = MH_ENCODING_TEMPORAL, .arguments = "4" },
        ['f'] = { .type = "float", .encoding = MH_ENCODING_FLOAT },
        ['F'] = { .type = "double", .encoding = MH_ENCODING_DOUBLE },
        ['e'] = { .type = "enum", .encoding = MH_ENCODING_ORDINAL },
        ['u'] = { .type = "text", .encoding = MH_ENCODING_TEXT, .charset = "utf8mb4" },
        ['l'] = { .type = "text", .encoding = MH_ENCODING_TEXT, .charset = "latin1" },
        ['s'] = { .type = "text", .encoding = MH_ENCODING_TEXT, .charset = "sjis" },
        ['j'] = { .type = "json", .encoding = MH_ENCODING_PARSED },
        ['B'] = { .type = "blob", .encoding = MH_ENCODING_BINARY },
    };
    MhObject *table = mh_object_new(MH_OBJECT_TABLE, "db", "t");
    for (const char *kind = kinds; *kind != '\0'; kind++) {
        const ColumnModel *model = &columns[(guint8)*kind];
        const char name[] = { *kind, '\0' };
        MhColumn *column = mh_column_new(name, model->type, model->encoding, model->charset);
        column->precision = model->precision;
        column->scale = model->scale;
        column->is_unsigned = model->is_unsigned;
        column->arguments = g_strdup(model->arguments);
        g_ptr_array_add(table->columns, column);
    }
    return table;
}

/* Writes the rows, which lie one after the other, and checks that they come back. Returns the file. */
static inline GString *
parquet_round_trip(const MhObject *table, MhCompression compression, const MhValue *values, gsize rows)
{
    guint count = table->columns->len;
    GString *file = g_string_new(NULL);
    g_autoptr(MhRowWriter) writer = mh_parquet_writer_new(table, compression, mh_memory_sink_new(file));
    guint64 largest_row = 0;
    for (const MhValue *row = values; row < values + rows * MAX(count, 1); row += MAX(count, 1)) {
        guint64 size = 0;
        for (guint i = 0; i < count; i++)
            size += row[i].length; /* NOLINT(clang-analyzer-core.uninitialized.Assign): each column has a value */
        largest_row = MAX(largest_row, size);
        g_assert_true(writer->add(writer, row, NULL));
    }
    g_assert_true(writer->finish(writer, NULL));

    MhSource *source = trickle_source_new(file->str, file->len, 1 + file->len / 50);
    g_autoptr(MhRowReader) reader = mh_parquet_reader_new(table, compression, source, largest_row, writer->bytes);
    g_autoptr(GError) error = NULL;
    for (gsize i = 0; i <= rows; i++) {
        const MhValue *row = NULL;
        mh_row_reader_next(reader, &row, &error);
        g_assert_no_error(error);
        g_assert_true((row == NULL) == (i == rows));
        if (row != NULL)
            assert_same_row(row, values + i * count, count);
    }
    return file;
}

static inline void
check_parquet_round_trip(const MhObject *table, MhCompression compression, const MhValue *values, gsize rows)
{
    g_string_free(parquet_round_trip(table, compression, values, rows), TRUE);
}
