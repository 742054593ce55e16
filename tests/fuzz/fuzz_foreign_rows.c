/* Input: a line of column kinds, a line with a LOAD DATA or nothing, then a file of rows in mydumper's layout. However
 * its bytes arrive, it must give the same rows. */
#include "fuzz.h"
#include "myhaul/rows/checksum.h"
#include "myhaul/rows/text_reader.h"

#define MOST_COLUMNS 16

static MhChecksum
read_rows(const MhChunk *chunk, MhValue text, gsize step)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(MhTextReader) reader =
        mh_text_reader_new(trickle_source_new(text.data, text.length, step), chunk->layout_data, &error);
    MhChecksum checksum = { 0 };
    const MhValue *row = NULL;
    MhRowReader *rows = reader != NULL ? mh_text_reader_bind(reader, chunk->table, &error) : NULL;
    gboolean is_read = rows != NULL;
    while (is_read && (is_read = mh_row_reader_next(rows, &row, &error)) && row != NULL)
        mh_checksum_add(&checksum, row, chunk->table->columns->len, scratch);
    if (error == NULL || error->domain != MH_RAW_TEXT_ERROR)
        assert_outcome(is_read, error, MH_ERROR_DAMAGED);
    return checksum;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue text = { (const char *)data, size };
    g_autofree char *kinds = g_strcanon(take_line(&text), COLUMN_KINDS, 'u');
    g_autofree char *statement = take_line(&text);
    if (strlen(kinds) > MOST_COLUMNS)
        return 0;
    g_autoptr(MhObject) table = table_new(kinds);
    g_autoptr(MhChunk) chunk = mh_chunk_new(table);
    mh_chunk_attach_text_file(chunk)->statement = *statement != '\0' ? g_strdup(statement) : NULL;
    MhChecksum at_once = read_rows(chunk, text, G_MAXSIZE);
    MhChecksum trickled = read_rows(chunk, text, 1 + size % 7);
    g_assert_cmpuint(at_once.rows, ==, trickled.rows);
    g_assert_cmpmem(&at_once.digest, sizeof at_once.digest, &trickled.digest, sizeof trickled.digest);
    return 0;
}
