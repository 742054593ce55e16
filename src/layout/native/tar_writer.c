/* Writes a dump as a tar stream. A chunk waits in memory until it is described. */
#include "files.h"
#include "layout/stream_storage.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/tar.h"
#include "pax_header.h"

/* Keeps a header small after a run of empty tables. The rest go into the next ones. */
#define MOST_ENDS_PER_HEADER 1000

typedef struct {
    MhStreamStorage base;
    GHashTable *held; /* the path of a finished chunk to its GString */
    json_t *facts;    /* for the next file, whichever that is */
    GPtrArray *ended; /* MhObject: the tables whose end the next file is to announce */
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
    MH_LOCK_SCOPE(&self->base.lock);
    g_autofree char *comment = mh_pax_header_write(sha256 != NULL ? sha256 : own_hash, take_facts(self, chunk),
                                                   self->base.storage.keys, error);
    self->base.is_between_files = FALSE;
    if (comment == NULL)
        return FALSE;
    g_autoptr(GString) header = mh_tar_header_new(path, content->len, comment);
    if (!self->base.out->write(self->base.out, header->str, header->len, error))
        return FALSE;
    if (!self->base.out->write(self->base.out, content->str, content->len, error))
        return FALSE;
    self->base.is_between_files = self->base.out->write(self->base.out, zeros, mh_tar_padding(content->len), error);
    return self->base.is_between_files;
}

static gboolean
send_or_hold(MhStreamStorage *base, const char *path, GString **content, GError **error)
{
    Stream *self = (Stream *)base;
    if (!g_str_has_prefix(path, MH_DATA_FOLDER))
        return emit(self, path, *content, NULL, NULL, error);
    MH_LOCK_SCOPE(&base->lock);
    g_hash_table_insert(self->held, g_strdup(path), g_steal_pointer(content));
    return TRUE;
}

static gboolean
stream_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    static const char trailer[MH_TAR_TRAILER] = { 0 };
    Stream *self = (Stream *)storage;
    if (!emit(self, path, content, NULL, NULL, error))
        return FALSE;
    self->base.is_between_files = FALSE;
    if (!self->base.out->write(self->base.out, trailer, sizeof trailer, error))
        return FALSE;
    return self->base.out->finish(self->base.out, error);
}

static void
stream_free(MhStorage *storage)
{
    Stream *self = (Stream *)storage;
    g_hash_table_unref(self->held);
    g_ptr_array_unref(self->ended);
    json_decref(self->facts);
    mh_stream_storage_free(storage);
}

MhStorage *
mh_stream_storage_new(MhSink *out)
{
    Stream *self = g_new0(Stream, 1);
    /* tar takes a stream that ends between files for a whole one. One that ends within a file makes it fail. */
    mh_stream_storage_init(&self->base, out, mh_tar_header_new("unfinished", MH_TAR_BLOCK, NULL));
    self->base.storage.commit = stream_commit;
    self->base.storage.free = stream_free;
    self->base.send = send_or_hold;
    self->held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free);
    self->ended = mh_object_list_new();
    return &self->base.storage;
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
    MH_LOCK_SCOPE(&self->base.lock);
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
    MH_LOCK_SCOPE(&stream->base.lock);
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
