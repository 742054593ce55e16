#include "myhaul/layout/chunk_file.h"

#include "layout/mydumper/names.h"
#include "layout/native/files.h"
#include "myhaul/base/bytes.h"
#include "myhaul/rows/mydumper.h"

/* Small enough to stay in the processor's cache on its way to the compressor. */
#define BLOCK_SIZE ((gsize)128 * 1024)

struct MhChunkWriter {
    MhChunk *chunk;
    MhRowEncoder *encoder;
    MhSpeller *speller; /* in its place, in mydumper's layout */
    MhSpecialColumns *special_columns;
    MhSink *sink;
    MhFileSum sum;
    GString *content;
    GString *block;
    GString *scratch;
};

static char *
name_file(const MhStorage *storage, const MhCatalog *catalog, const MhObject *table, guint number)
{
    if (catalog->layout == MH_LAYOUT_NATIVE)
        return mh_layout_chunk_file(catalog, table, number, storage != NULL ? mh_file_suffix(storage) : "");
    g_autofree char *stem = g_strdup_printf("%s.%05u", table->stem, number - 1);
    return mh_mydumper_file(storage, catalog, stem,
                            catalog->format == MH_FORMAT_SQL ? MH_FILE_ROWS : MH_FILE_DELIMITED);
}

MhChunkWriter *
mh_chunk_writer_new(MhStorage *storage, const MhCatalog *catalog, MhObject *table, guint number, GError **error)
{
    g_autofree MhChunkWriter *self = g_new0(MhChunkWriter, 1);
    g_autofree char *path = name_file(storage, catalog, table, number);
    gboolean is_native = catalog->layout == MH_LAYOUT_NATIVE;
    self->content = storage == NULL ? g_string_new(NULL) : NULL;
    MhSink *file =
        storage != NULL ? mh_file_create(storage, path, &self->sum, error) : mh_memory_sink_new(self->content);
    if (file != NULL)
        self->sink = is_native ? mh_compress_sink_new(file, catalog->compression)
                               : mh_mydumper_encode(storage, catalog, file, error);
    if (self->sink == NULL)
        return NULL;

    self->chunk = mh_chunk_new(table);
    self->chunk->file = g_steal_pointer(&path);
    if (is_native) {
        self->encoder = mh_row_encoder_new(table, catalog->format);
    } else {
        self->speller = mh_speller_new(catalog, table);
        self->chunk->statement = mh_speller_statement(self->speller, self->chunk->file);
    }
    self->special_columns = mh_special_columns_new(table);
    self->block = g_string_new(NULL);
    self->scratch = g_string_new(NULL);
    return g_steal_pointer(&self);
}

static gboolean
flush_block(MhChunkWriter *self, GError **error)
{
    gboolean written = self->sink->write(self->sink, self->block->str, self->block->len, error);
    self->chunk->bytes += self->block->len;
    g_string_truncate(self->block, 0);
    return written;
}

gboolean
mh_chunk_writer_add(MhChunkWriter *self, const MhValue *row, GError **error)
{
    mh_checksum_add(&self->chunk->checksum, row, self->chunk->table->columns->len, self->scratch);
    mh_special_columns_examine(self->special_columns, row, &self->chunk->special);
    if (self->encoder != NULL)
        mh_row_encoder_add(self->encoder, row, self->block);
    else
        mh_speller_add(self->speller, row, self->block);
    return self->block->len < BLOCK_SIZE || flush_block(self, error);
}

guint64
mh_chunk_writer_bytes(const MhChunkWriter *self)
{
    return self->chunk->bytes + self->block->len;
}

MhChunk *
mh_chunk_writer_finish(MhChunkWriter *self, GError **error)
{
    if (self->encoder != NULL)
        mh_row_encoder_finish(self->encoder, self->block);
    else
        mh_speller_finish(self->speller, self->block);
    if (!flush_block(self, error) || !self->sink->finish(self->sink, error))
        return NULL;
    self->chunk->file_size = self->content != NULL ? self->content->len : self->sum.size;
    if (self->content != NULL)
        self->chunk->content = g_string_free_to_bytes(g_steal_pointer(&self->content));
    else
        self->chunk->sha256 = g_strdup(self->sum.sha256);
    return mh_chunk_ref(self->chunk);
}

void
mh_chunk_writer_free(MhChunkWriter *self)
{
    mh_sink_free(self->sink);
    g_clear_pointer(&self->content, mh_string_free);
    g_clear_pointer(&self->encoder, mh_row_encoder_free);
    g_clear_pointer(&self->speller, mh_speller_free);
    mh_special_columns_free(self->special_columns);
    mh_chunk_unref(self->chunk);
    g_string_free(self->block, TRUE);
    g_string_free(self->scratch, TRUE);
    g_free(self);
}

static MhSource *
open_file(MhStorage *storage, const MhChunk *chunk, GError **error)
{
    if (chunk->content != NULL)
        return mh_memory_source_new(g_bytes_get_data(chunk->content, NULL), g_bytes_get_size(chunk->content));
    MhSource *file = storage->open(storage, chunk->file, error);
    file = file != NULL ? mh_sized_source_new(file, chunk->file_size) : NULL;
    return file != NULL && chunk->sha256 != NULL ? mh_hash_source_new(file, chunk->sha256) : file;
}

gboolean
mh_chunk_check_file(MhStorage *storage, const MhChunk *chunk, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhSource) file = open_file(storage, chunk, error);
    return file != NULL && (chunk->content != NULL || chunk->sha256 == NULL ||
                            mh_source_drain(file, NULL, G_MAXUINT64, cancellable, error));
}

MhStorage *
mh_chunk_fetch(MhStorage *storage, const MhChunk *chunk, GCancellable *cancellable, GError **error)
{
    g_autoptr(MhStorage) held = mh_storage_hold_file(storage, chunk->file, chunk->file_size, error);
    return held != NULL && mh_chunk_check_file(held, chunk, cancellable, error) ? g_steal_pointer(&held) : NULL;
}

MhSource *
mh_chunk_open_text(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, GError **error)
{
    MhSource *file = mh_file_decrypt(storage, chunk->file, open_file(storage, chunk, error), error);
    return file != NULL ? mh_sized_source_new(mh_decompress_source_new(file, catalog->compression), chunk->bytes)
                        : NULL;
}

static MhRowDecoder *
open_foreign_rows(MhStorage *storage, const MhChunk *chunk, const MhObject *table, GError **error)
{
    MhSource *file = open_file(storage, chunk, error);
    MhSource *text = file != NULL ? mh_mydumper_decode(storage, chunk->file, file, error) : NULL;
    g_autoptr(MhForeignRows) rows = text != NULL ? mh_foreign_rows_new(text, chunk, error) : NULL;
    if (rows == NULL || !mh_foreign_rows_bind(rows, table, error))
        return NULL;
    return mh_row_decoder_new_foreign(g_steal_pointer(&rows), chunk->is_followed ? chunk->checksum.rows : G_MAXUINT64);
}

MhRowDecoder *
mh_chunk_open_rows(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, GError **error)
{
    const MhObject *table = chunk->table->original != NULL ? chunk->table->original : chunk->table;
    if (catalog->layout == MH_LAYOUT_MYDUMPER)
        return open_foreign_rows(storage, chunk, table, error);
    MhSource *text = mh_chunk_open_text(storage, catalog, chunk, error);
    return text != NULL ? mh_row_decoder_new(table, catalog->format, text, chunk->checksum.largest_row) : NULL;
}

gboolean
mh_chunk_for_each_row(MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, GCancellable *cancellable,
                      MhRowFunc take, gpointer data, GError **error)
{
    g_autoptr(MhStorage) checked = mh_chunk_fetch(storage, chunk, cancellable, error);
    g_autoptr(MhRowDecoder) rows = checked != NULL ? mh_chunk_open_rows(checked, catalog, chunk, error) : NULL;
    g_autoptr(GString) scratch = g_string_new(NULL);
    MhChecksum checksum = { 0 };
    for (const MhValue *row = NULL; rows != NULL && mh_row_decoder_next(rows, &row, error);) {
        if (row == NULL && mh_checksum_equal(&checksum, &chunk->checksum))
            return TRUE;
        if (row == NULL) {
            mh_fail(error, MH_ERROR_DAMAGED, "its rows are not those that were dumped");
            break;
        }
        mh_checksum_add(&checksum, row, chunk->table->columns->len, scratch);
        if (!take(data, row, error))
            break;
    }
    return mh_fail_while(error, "%s, %s", chunk->table->label, chunk->file);
}
