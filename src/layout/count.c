#include "count.h"

#include "myhaul/rows/checksum.h"
#include "myhaul/rows/special.h"

#define CHUNK_SIZE ((guint64)32 * 1024 * 1024)
/* Of one file. The reader of each has to decompress all that comes before it. */
#define MOST_CHUNKS 8
#define ROWS_PER_CHECK 4096

gboolean
mh_count_describe_table(MhObject *table, MhTableDef *definition, GHashTable *ordinals, GError **error)
{
    /* Some modes print a table without its options. */
    MH_FOREACH (MhColumnDef, column, definition->columns)
        column->charset = column->charset != NULL ? column->charset : g_strdup("binary");
    if (!mh_table_describe(table, definition, ordinals, error))
        return FALSE;
    g_ptr_array_set_size(table->key, 0);
    g_ptr_array_set_size(table->generated, 0);
    g_clear_pointer(&table->key_name, g_free);
    return TRUE;
}

GStrv
mh_count_visible_columns(const MhTableDef *definition)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    MH_FOREACH (const MhColumnDef, column, definition->columns)
        if (!column->invisible)
            g_strv_builder_add(names, column->name);
    return g_strv_builder_end(names);
}

static gboolean
is_among(char *const *names, guint count, const char *name)
{
    for (guint i = 0; i < count; i++)
        if (names[i] != NULL && g_ascii_strcasecmp(names[i], name) == 0)
            return TRUE;
    return FALSE;
}

gboolean
mh_count_keep_columns(MhObject *table, const MhTableDef *definition, char *const *names, guint count, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (names[i] != NULL && mh_table_def_column(definition, names[i]) == NULL &&
            mh_columns_find(table->columns, names[i]) < 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "it has a column %s, which %s lacks", names[i], table->label);
    gboolean has_history = table->row_start != NULL && is_among(names, count, table->row_start);
    for (guint i = table->columns->len; i > 0; i--) {
        const char *name = ((const MhColumn *)table->columns->pdata[i - 1])->name;
        if (is_among(names, count, name))
            continue;
        if (g_strcmp0(name, table->row_start) != 0 && g_strcmp0(name, table->row_end) != 0 &&
            table->definition != NULL && table->rows_flaw == NULL)
            table->rows_flaw = g_strdup_printf("the dump has no values for column %s, which gets its default", name);
        g_ptr_array_remove_index(table->columns, i - 1);
    }
    if (!has_history) {
        g_clear_pointer(&table->row_start, g_free);
        g_clear_pointer(&table->row_end, g_free);
    }
    return TRUE;
}

static guint64
count_enum_errors(const MhObject *table, const MhValue *row)
{
    guint64 count = 0;
    for (guint i = 0; i < table->columns->len; i++)
        count += row[i].length <= 1 && mh_value_is_enum_error(table->columns->pdata[i], row[i]);
    return count;
}

static void
join_chunks(GPtrArray *chunks, guint64 file_size)
{
    guint run = (chunks->len + MOST_CHUNKS - 1) / MOST_CHUNKS;
    for (guint i = 0; i < chunks->len; i++) {
        MhChunk *chunk = chunks->pdata[i];
        guint others = MIN(run, chunks->len - i) - 1;
        for (guint k = 1; k <= others; k++) {
            const MhChunk *other = chunks->pdata[i + k];
            mh_checksum_merge(&chunk->checksum, &other->checksum);
            chunk->bytes += other->bytes;
            chunk->enum_errors += other->enum_errors;
            mh_special_rows_merge(&chunk->special, &other->special);
        }
        g_ptr_array_remove_range(chunks, i + 1, others);
        chunk->is_followed = i + 1 < chunks->len;
        chunk->file_size = file_size;
    }
}

gboolean
mh_count_rows(MhTextReader *reader, const MhChunk *file, GPtrArray *chunks, GCancellable *cancellable, GError **error)
{
    MhObject *table = file->table;
    MhRowReader *rows = mh_text_reader_bind(reader, table, error);
    if (rows == NULL)
        return FALSE;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) special_columns = mh_special_columns_find(table);
    MhChunk *chunk = NULL;
    guint64 offset = 0;
    for (const MhValue *row = NULL; mh_row_reader_next(rows, &row, error);) {
        if (row == NULL) {
            join_chunks(chunks, file->file_size);
            return TRUE;
        }
        if (chunk == NULL || chunk->bytes >= CHUNK_SIZE) {
            chunk = mh_chunk_new_from(file, table);
            chunk->offset = offset;
            g_ptr_array_add(chunks, chunk);
        }
        mh_checksum_add(&chunk->checksum, row, table->columns->len, scratch);
        chunk->enum_errors += count_enum_errors(table, row);
        mh_chunk_note_special_row(chunk, special_columns, row);
        offset = mh_text_reader_offset(reader);
        chunk->bytes = offset - chunk->offset;
        if (chunk->checksum.rows % ROWS_PER_CHECK == 0 && g_cancellable_set_error_if_cancelled(cancellable, error))
            break;
    }
    return FALSE;
}
