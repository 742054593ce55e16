/* Input: a line of column kinds, then the text of a chunk, which is tried in every text format. Whatever rows come out
 * must survive being written and read again, in every text format. */
#include "fuzz.h"
#include "myhaul/rows/checksum.h"
#include "myhaul/sql/json_sql.h"

#define MOST_COLUMNS 16

static MhRowReader *
reader_new(const MhObject *table, MhFormat format, MhValue text, gsize step, guint64 largest_row)
{
    return mh_row_format(format)->new_reader(table, trickle_source_new(text.data, text.length, step), largest_row);
}

static void
check_rewriting(const MhObject *table, MhFormat format, MhValue text, MhFormat other, const MhChecksum *checksum)
{
    g_autoptr(GString) rewritten = g_string_new(NULL);
    g_autoptr(MhRowWriter) writer = row_writer_new(table, other, rewritten);
    g_autoptr(MhRowReader) first = reader_new(table, format, text, G_MAXSIZE, text.length);
    const MhValue *row = NULL;
    while (mh_row_reader_next(first, &row, NULL) && row != NULL)
        g_assert_true(writer->add(writer, row, NULL));
    g_assert_true(writer->finish(writer, NULL));

    g_autoptr(MhRowReader) original = reader_new(table, format, text, G_MAXSIZE, text.length);
    g_autoptr(MhRowReader) second =
        reader_new(table, other, (MhValue){ rewritten->str, rewritten->len }, 61, checksum->largest_row);
    const MhValue *again = NULL;
    for (guint64 i = 0; i < checksum->rows; i++) {
        g_assert_true(mh_row_reader_next(original, &row, NULL) && mh_row_reader_next(second, &again, NULL));
        assert_same_row(again, row, table->columns->len);
    }
    g_assert_true(mh_row_reader_next(second, &again, NULL));
    g_assert_null(again);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue text = { (const char *)data, size };
    g_autofree char *kinds = g_strcanon(take_line(&text), COLUMN_KINDS, 'u');
    if (strlen(kinds) > MOST_COLUMNS)
        return 0;
    g_autoptr(MhObject) table = table_new(kinds);
    g_autoptr(GString) scratch = g_string_new(NULL);

    for (MhFormat format = 0; format < MH_FORMAT_PARQUET; format++) {
        g_autoptr(MhRowReader) reader = reader_new(table, format, text, 1 + size % 7, text.length);
        g_autoptr(GError) error = NULL;
        MhChecksum checksum = { 0 };
        const MhValue *row = NULL;
        gboolean read = FALSE;
        while ((read = mh_row_reader_next(reader, &row, &error)) && row != NULL)
            mh_checksum_add(&checksum, row, table->columns->len, scratch);
        assert_outcome(read, error, MH_ERROR_DAMAGED);
        for (MhFormat other = 0; checksum.rows > 0 && other < MH_FORMAT_PARQUET; other++)
            check_rewriting(table, format, text, other, &checksum);
    }
    /* It takes any bytes, and must stay within them. */
    mh_json_looks_lossy(text);
    g_autoptr(GString) expression = g_string_new(NULL);
    mh_json_append_sql(expression, text, &(MhJsonSql){ 0 });
    return 0;
}
