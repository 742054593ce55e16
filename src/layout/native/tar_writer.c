/* Writes a dump as a tar stream. A file waits in memory until it is whole, and a chunk until it is described. */
#include "files.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "myhaul/io/tar.h"
#include "pax_header.h"

/* Keeps a header small after a run of empty tables. The rest go into the next ones. */
#define MOST_ENDS_PER_HEADER 1000

typedef struct {
    MhStorage storage;
    MhSink *out;
    pthread_mutex_t lock;
    GHashTable *held; /* the path of a finished chunk to its GString */
    json_t *facts;    /* for the next file, whichever that is */
    GPtrArray *ended; /* MhObject: the tables whose end the next file is to announce */
    gboolean is_between_files;
} Stream;

static json_t *
take_facts(Stream *self, const MhChunk *chunk)
{
    json_t *facts = self->facts != NULL ? g_steal_pointer(&self->facts) : json_object();
    if (chunk != NULL)
        json_object_set_new(facts, "chunk", mh_chunk_to_json(chunk));
    /* The last chunk of each has gone out before. */
    guint count = MIN(self->ended->len, MOST_ENDS_PER_HEADER);
    g_autoptr(json_t) ended = json_array();
    for (guint i = 0; i < count; i++) {
        const MhObject *table = self->ended->pdata[i];
        json_array_append_new(ended, json_pack("[ss]", table->database, table->name));
    }
    g_ptr_array_remove_range(self->ended, 0, count);
    if (count > 0)
        json_object_set(facts, "ended", ended);
    return facts;
}

static gboolean
emit(Stream *self, const char *path, const GString *content, const char *sha256, const MhChunk *chunk, GError **error)
{
    static const char zeros[MH_TAR_BLOCK] = { 0 };
    g_autofree char *own_hash = sha256 == NULL ? mh_sha256(content->str, content->len) : NULL;
    MH_LOCK_SCOPE(&self->lock);
    g_autofree char *comment =
        mh_pax_header_write(sha256 != NULL ? sha256 : own_hash, take_facts(self, chunk), self->storage.keys, error);
    self->is_between_files = FALSE;
    if (comment == NULL)
        return FALSE;
    g_autoptr(GString) header = mh_tar_header_new(path, content->len, comment);
    if (!self->out->write(self->out, header->str, header->len, error))
        return FALSE;
    if (!self->out->write(self->out, content->str, content->len, error))
        return FALSE;
    self->is_between_files = self->out->write(self->out, zeros, mh_tar_padding(content->len), error);
    return self->is_between_files;
}

typedef struct {
    MhSink sink;
    Stream *stream;
    char *path;
    GString *content;
} File;

static gboolean
file_write(MhSink *sink, const void *data, gsize length, G_GNUC_UNUSED GError **error)
{
    g_string_append_len(((File *)sink)->content, data, (gssize)length);
    return TRUE;
}

static gboolean
file_finish(MhSink *sink, GError **error)
{
    File *self = (File *)sink;
    if (!g_str_has_prefix(self->path, MH_DATA_FOLDER))
        return emit(self->stream, self->path, self->content, NULL, NULL, error);
    MH_LOCK_SCOPE(&self->stream->lock);
    g_hash_table_insert(self->stream->held, g_steal_pointer(&self->path), g_steal_pointer(&self->content));
    return TRUE;
}

static void
file_free(MhSink *sink)
{
    File *self = (File *)sink;
    g_clear_pointer(&self->content, mh_string_free);
    g_free(self->path);
    g_free(self);
}

static MhSink *
stream_create(MhStorage *storage, const char *path, G_GNUC_UNUSED GError **error)
{
    File *file = g_new(File, 1);
    *file = (File){ .sink = { .write = file_write, .finish = file_finish, .free = file_free },
                    .stream = (Stream *)storage,
                    .path = g_strdup(path),
                    .content = g_string_new(NULL) };
    return &file->sink;
}

static gboolean
stream_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    static const char trailer[MH_TAR_TRAILER] = { 0 };
    Stream *self = (Stream *)storage;
    if (!emit(self, path, content, NULL, NULL, error))
        return FALSE;
    self->is_between_files = FALSE;
    if (!self->out->write(self->out, trailer, sizeof trailer, error))
        return FALSE;
    return self->out->finish(self->out, error);
}

static void
stream_free(MhStorage *storage)
{
    Stream *self = (Stream *)storage;
    /* tar takes a stream that ends between files for a whole one. One that ends within a file makes it fail. */
    g_autoptr(GString) header = mh_tar_header_new("unfinished", MH_TAR_BLOCK, NULL);
    if (self->is_between_files)
        self->out->write(self->out, header->str, header->len, NULL);
    mh_sink_free(self->out);
    g_hash_table_unref(self->held);
    g_ptr_array_unref(self->ended);
    json_decref(self->facts);
    pthread_mutex_destroy(&self->lock);
    g_free(storage->location);
    g_free(self);
}

MhStorage *
mh_stream_storage_new(MhSink *out)
{
    Stream *self = g_new0(Stream, 1);
    self->storage = (MhStorage){
        .location = g_strdup("the stream"), .create = stream_create, .commit = stream_commit, .free = stream_free
    };
    self->out = out;
    self->held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free);
    self->ended = mh_object_list_new();
    pthread_mutex_init(&self->lock, NULL);
    return &self->storage;
}

typedef struct {
    MhConsumer consumer;
    MhConsumer *archive;
    Stream *stream;
} Writer;

static gboolean
writer_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Writer *self = (Writer *)consumer;
    self->stream = (Stream *)storage;
    self->stream->facts =
        json_pack("{ss*sb}", "witness", catalog->origin.witness, "blocks_ddl", catalog->origin.blocks_ddl);
    return self->archive->begin(self->archive, catalog, storage, error);
}

static GString *
take_held(Stream *self, const char *path)
{
    g_autofree char *key = NULL;
    gpointer content = NULL;
    MH_LOCK_SCOPE(&self->lock);
    g_hash_table_steal_extended(self->held, path, (gpointer *)&key, &content);
    return content;
}

static gboolean
writer_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    const Writer *self = (const Writer *)consumer;
    g_autoptr(GString) content = take_held(self->stream, chunk->file);
    if (!emit(self->stream, chunk->file, content, chunk->sha256, chunk, error))
        return FALSE;
    return self->archive->chunk(self->archive, chunk, error);
}

static gboolean
writer_table_end(MhConsumer *consumer, MhObject *table, G_GNUC_UNUSED GError **error)
{
    Stream *stream = ((Writer *)consumer)->stream;
    MH_LOCK_SCOPE(&stream->lock);
    g_ptr_array_add(stream->ended, mh_object_ref(table));
    return TRUE;
}

static gboolean
writer_end(MhConsumer *consumer, GError **error)
{
    MhConsumer *archive = ((Writer *)consumer)->archive;
    return archive->end(archive, error);
}

static void
writer_free(MhConsumer *consumer)
{
    mh_consumer_free(((Writer *)consumer)->archive);
    g_free(consumer);
}

MhConsumer *
mh_stream_writer_new(void)
{
    Writer *self = g_new0(Writer, 1);
    self->consumer = (MhConsumer){ .begin = writer_begin,
                                   .chunk = writer_chunk,
                                   .table_end = writer_table_end,
                                   .end = writer_end,
                                   .free = writer_free };
    self->archive = mh_archive_writer_new(NULL, NULL);
    return &self->consumer;
}
