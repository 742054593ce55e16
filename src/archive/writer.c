/* Writes all of a native dump but its chunks. */
#include "layout.h"
#include "myhaul/mutex.h"

typedef struct {
    MhConsumer consumer;
    MhStorage *storage;
    MhManifest manifest;
    GString *sums;
    pthread_mutex_t lock;
    GPtrArray *chunks;
} Writer;

static char *
time_now(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
}

static int
append_json(const char *text, size_t length, void *out)
{
    g_string_append_len(out, text, (gssize)length);
    return 0;
}

/* Takes over `record`. */
static GString *
render(json_t *record, size_t flags)
{
    g_autoptr(json_t) json = record;
    GString *text = g_string_new(NULL);
    json_dump_callback(json, append_json, text, flags);
    return g_string_append_c(text, '\n');
}

static gboolean
write_record(MhSink *sink, json_t *record, GError **error)
{
    g_autoptr(GString) line = render(record, JSON_COMPACT);
    if (line->len > MH_LONGEST_LINE)
        return mh_fail(error, MH_ERROR_FAILED, "a description is longer than the format allows: %.60s", line->str);
    return sink->write(sink, line->str, line->len, error);
}

static MhSink *
create_file(Writer *self, const char *path, MhFileSum *sum, GError **error)
{
    MhSink *file = self->storage->create(self->storage, path, error);
    return file != NULL ? mh_hash_sink_new(file, sum) : NULL;
}

static void
add_sum(Writer *self, const char *path, const char *sha256)
{
    g_string_append_printf(self->sums, "%s  %s\n", sha256, path);
}

static gboolean
finish_file(Writer *self, MhSink *sink, const char *path, const MhFileSum *sum, GError **error)
{
    if (!sink->finish(sink, error))
        return FALSE;
    add_sum(self, path, sum->sha256);
    return TRUE;
}

static gboolean
write_catalog(Writer *self, const MhCatalog *catalog, GError **error)
{
    MhFileSum sum;
    g_autoptr(MhSink) sink = create_file(self, MH_CATALOG_FILE, &sum, error);
    if (sink == NULL || !write_record(sink, mh_header_to_json(catalog), error))
        return FALSE;
    for (guint i = 0; i < catalog->objects->len; i++)
        if (!write_record(sink, mh_object_to_json(catalog->objects->pdata[i]), error))
            return FALSE;
    return finish_file(self, sink, MH_CATALOG_FILE, &sum, error);
}

static gboolean
write_accounts(Writer *self, const GPtrArray *accounts, GError **error)
{
    MhFileSum sum;
    g_autoptr(MhSink) sink = create_file(self, MH_ACCOUNTS_FILE, &sum, error);
    for (guint i = 0; sink != NULL && i < accounts->len; i++)
        if (!write_record(sink, mh_account_to_json(accounts->pdata[i]), error))
            return FALSE;
    return sink != NULL && finish_file(self, sink, MH_ACCOUNTS_FILE, &sum, error);
}

static gboolean
write_definition(Writer *self, const MhObject *object, GError **error)
{
    if (object->definition->len >= MH_LONGEST_DEFINITION)
        return mh_fail(error, MH_ERROR_FAILED, "the definition of %s is longer than the format allows", object->label);
    g_autofree char *path = mh_layout_definition_file(object);
    MhFileSum sum;
    g_autoptr(MhSink) sink = create_file(self, path, &sum, error);
    return sink != NULL && sink->write(sink, object->definition->str, object->definition->len, error) &&
           sink->write(sink, "\n", 1, error) && finish_file(self, sink, path, &sum, error);
}

static gboolean
writer_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Writer *self = (Writer *)consumer;
    self->storage = storage;
    self->manifest.objects = catalog->objects->len;
    if (catalog->objects->len > MH_MOST_OBJECTS)
        return mh_fail(error, MH_ERROR_FAILED, "a dump holds at most %d objects. Split it with -B", MH_MOST_OBJECTS);
    if (!write_catalog(self, catalog, error) ||
        (catalog->accounts != NULL && !write_accounts(self, catalog->accounts, error)))
        return FALSE;
    for (guint i = 0; i < catalog->objects->len; i++) {
        const MhObject *object = catalog->objects->pdata[i];
        if (object->definition != NULL && !write_definition(self, object, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
writer_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    Writer *self = (Writer *)consumer;
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(self->chunks, mh_chunk_ref(chunk));
    self->manifest.chunks++;
    self->manifest.rows += chunk->tally.rows;
    self->manifest.bytes += chunk->bytes;
    self->manifest.file_bytes += chunk->file_size;
    return self->manifest.chunks + self->manifest.objects + 3 <= MH_MOST_FILES ||
           mh_fail(error, MH_ERROR_FAILED, "a dump holds at most %d files. Raise --chunk-size", MH_MOST_FILES);
}

static int
compare_chunks(gconstpointer a, gconstpointer b)
{
    const MhChunk *left = *(MhChunk *const *)a;
    const MhChunk *right = *(MhChunk *const *)b;
    int by_table = strcmp(left->table->path, right->table->path);
    return by_table != 0 ? by_table : g_strcmp0(left->order, right->order);
}

static gboolean
write_chunk_list(Writer *self, GError **error)
{
    MhFileSum sum;
    g_autoptr(MhSink) sink = create_file(self, MH_CHUNKS_FILE, &sum, error);
    if (sink == NULL)
        return FALSE;
    g_ptr_array_sort(self->chunks, compare_chunks);
    for (guint i = 0; i < self->chunks->len; i++) {
        const MhChunk *chunk = self->chunks->pdata[i];
        if (!write_record(sink, mh_chunk_to_json(chunk), error))
            return FALSE;
        add_sum(self, chunk->file, chunk->sha256);
    }
    return finish_file(self, sink, MH_CHUNKS_FILE, &sum, error);
}

static gboolean
writer_end(MhConsumer *consumer, GError **error)
{
    Writer *self = (Writer *)consumer;
    if (!write_chunk_list(self, error))
        return FALSE;
    MhFileSum sum;
    g_autoptr(MhSink) sink = create_file(self, MH_SUMS_FILE, &sum, error);
    if (sink == NULL || !sink->write(sink, self->sums->str, self->sums->len, error) || !sink->finish(sink, error))
        return FALSE;

    self->manifest.sums_sha256 = g_strdup(sum.sha256);
    self->manifest.finished = time_now();
    g_autoptr(GString) manifest = render(mh_manifest_to_json(&self->manifest), JSON_INDENT(2));
    return self->storage->commit(self->storage, MH_MANIFEST_FILE, manifest, error);
}

static void
writer_free(MhConsumer *consumer)
{
    Writer *self = (Writer *)consumer;
    mh_manifest_clear(&self->manifest);
    g_string_free(self->sums, TRUE);
    g_ptr_array_unref(self->chunks);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConsumer *
mh_archive_writer_new(void)
{
    Writer *self = g_new0(Writer, 1);
    self->consumer = (MhConsumer){ writer_begin, writer_chunk, mh_consumer_ignore_table_end, writer_end, writer_free };
    self->manifest =
        (MhManifest){ .version = MH_FORMAT_VERSION, .tool = g_strdup("myhaul " MYHAUL_VERSION), .started = time_now() };
    self->sums = g_string_new(NULL);
    self->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref);
    pthread_mutex_init(&self->lock, NULL);
    return &self->consumer;
}
