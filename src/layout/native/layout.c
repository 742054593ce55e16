/* The operations of the native layout. */
#include "myhaul/layout/layout.h"
#include "files.h"
#include "myhaul/io/compress.h"

static MhCompression
file_compression(const MhCatalog *catalog)
{
    return mh_row_format(catalog->format)->new_packed_writer != NULL ? MH_COMPRESSION_NONE : catalog->compression;
}

static MhArchive *
open_dump(MhStorage *storage, const MhOpenOptions *options, GError **error)
{
    return mh_archive_open(storage, options->run->cancellable, error);
}

static MhSource *
open_text(const MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, MhSource *file, GError **error)
{
    MhSource *plain = mh_file_decrypt(storage, chunk->file, file, error);
    if (plain == NULL)
        return NULL;
    return mh_sized_source_new(mh_decompress_source_new(plain, file_compression(catalog)), chunk->bytes);
}

static MhRowReader *
open_rows(const MhStorage *storage, const MhCatalog *catalog, const MhChunk *chunk, MhSource *file, GError **error)
{
    const MhRowFormat *format = mh_row_format(catalog->format);
    const MhObject *table = mh_chunk_dumped_table(chunk);
    guint64 largest_row = chunk->checksum.largest_row;
    if (format->new_packed_reader != NULL) {
        MhSource *plain = mh_file_decrypt(storage, chunk->file, file, error);
        return plain != NULL ? format->new_packed_reader(table, catalog->compression, plain, largest_row, chunk->bytes)
                             : NULL;
    }
    MhSource *text = open_text(storage, catalog, chunk, file, error);
    return text != NULL ? format->new_reader(table, text, largest_row) : NULL;
}

static char *
name_chunk(const MhStorage *storage, const MhCatalog *catalog, const MhObject *table, guint number)
{
    return g_strdup_printf(MH_DATA_FOLDER "%s/%06u.%s%s%s", table->path, number, mh_format_names[catalog->format],
                           mh_compression_suffix(file_compression(catalog)),
                           storage != NULL ? mh_file_suffix(storage) : "");
}

static MhRowWriter *
new_row_writer(G_GNUC_UNUSED const MhStorage *storage, const MhCatalog *catalog, MhChunk *chunk, MhSink *file,
               G_GNUC_UNUSED GError **error)
{
    const MhRowFormat *format = mh_row_format(catalog->format);
    if (format->new_packed_writer != NULL)
        return format->new_packed_writer(chunk->table, catalog->compression, file);
    return format->new_writer(chunk->table, format->dialect, mh_compress_sink_new(file, file_compression(catalog)));
}

static MhConsumer *
new_writer(const MhOutput *output)
{
    return output->is_stream ? mh_stream_writer_new() : mh_archive_writer_new(NULL, NULL);
}

static gboolean
writes_file(const char *path, G_GNUC_UNUSED gconstpointer program)
{
    return mh_path_is_of_dump(path);
}

const MhLayoutOps mh_native_layout = {
    .name = "myhaul",
    .remark = "",
    .marker = MH_MANIFEST_FILE,
    .open = open_dump,
    .open_rows = open_rows,
    .open_text = open_text,
    .last_file = MH_MANIFEST_FILE,
    .writes_file = writes_file,
    .name_objects = mh_native_name_objects,
    .name_chunk = name_chunk,
    .new_row_writer = new_row_writer,
    .new_writer = new_writer,
};
