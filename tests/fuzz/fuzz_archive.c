/* Input: the files of a dump, as memory_storage_new() takes them. It fills in hashes, so that mutations get past
 * those checks and reach the parsers. */
#include <unistd.h>

#include "fuzz.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/layout/native.h"
#include "myhaul/sql/lexer.h"
#include "myhaul/sql/table/range.h"

#define MOST_ROWS 1000

/* Names and bounds come from the dump, and must not be able to end or unbalance the statement. */
static void
check_range(const MhChunk *chunk)
{
    MhRange range = { .table = chunk->table, .lower = chunk->lower, .upper = chunk->upper };
    g_autoptr(GString) sql = g_string_new(NULL);
    mh_sql_append_range(sql, &range);
    mh_sql_append_key_order(sql, chunk->table, FALSE);
    g_string_append(sql, " ;");
    MhLexer lexer = mh_lexer_start(sql->str, sql->len, NULL);
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, ";") && !mh_lexer_sees(&lexer, ")"))
        mh_lexer_skip(&lexer);
    g_assert_cmpstr(lexer.token.text, ==, ";");
    g_free(mh_range_describe(&range));
}

static void
read_rows(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhRowReader) reader = mh_chunk_open_rows(storage, catalog, chunk, &error);
    g_assert_no_error(error);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(MhRowWriter) writer = row_writer_new(chunk->table, MH_FORMAT_SQL, sql);
    const MhValue *row = NULL;
    gboolean read = TRUE;
    for (guint i = 0; i < MOST_ROWS && (read = mh_row_reader_next(reader, &row, &error)) && row != NULL; i++)
        g_assert_true(writer->add(writer, row, NULL));
    assert_outcome(read, error, MH_ERROR_DAMAGED);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(MhStorage) storage = memory_storage_new((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(MhArchive) archive = mh_archive_open(storage, NULL, &error);
    if (archive == NULL) {
        gboolean is_newer = error != NULL && strstr(error->message, "Install a newer myhaul") != NULL;
        g_assert_true(g_error_matches(error, MH_ERROR, MH_ERROR_DAMAGED) || is_newer);
        return 0;
    }

    g_autoptr(MhSelection) selection = mh_selection_new(&(MhSelectionOptions){ 0 }, NULL);
    g_autoptr(MhLog) log = mh_log_new(STDERR_FILENO, MH_LOG_ERROR, MH_LOG_TEXT);
    const MhCatalog *catalog = mh_archive_select(archive, selection, log, &error);
    if (catalog == NULL) {
        g_assert_true(g_error_matches(error, MH_ERROR, MH_ERROR_DAMAGED) ||
                      g_error_matches(error, MH_ERROR, MH_ERROR_USAGE));
        return 0;
    }
    for (guint i = 0; i < catalog->objects->len; i++) {
        const MhObject *table = catalog->objects->pdata[i];
        const GPtrArray *chunks = mh_archive_chunks(archive, table);
        for (guint k = 0; table->has_rows && k < chunks->len; k++) {
            check_range(chunks->pdata[k]);
            read_rows(storage, catalog, chunks->pdata[k]);
        }
    }
    return 0;
}
