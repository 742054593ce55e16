/* Writes all of a native dump but its chunks. */
#include "files.h"
#include "myhaul/base/backlog.h"
#include "myhaul/base/mutex.h"
#include "myhaul/base/text.h"
#include "myhaul/layout/mydumper.h"
#include "myhaul/model/flaws.h"

/* With more objects, their definitions are written while the rows are being dumped. */
#define MOST_OBJECTS_BEFORE_ROWS 100

typedef struct {
    MhConsumer consumer;
    MhApproveFunc approve;
    gpointer approve_data;
    MhStorage *storage;
    MhManifest manifest;
    GString *sums;
    pthread_mutex_t lock;
    GPtrArray *objects;
    GPtrArray *chunks;
    MhBacklog *definitions; /* or NULL */
} Writer;

/* Takes over `record`. */
static void
append_json(GString *out, json_t *record, size_t flags)
{
    g_autoptr(json_t) json = record;
    g_autofree char *text = json_dumps(json, flags);
    g_string_append_c(g_string_append(out, text), '\n');
}

static gboolean
append_record(GString *out, json_t *record, GError **error)
{
    gsize start = out->len;
    append_json(out, record, JSON_COMPACT);
    if (out->len - start > MH_LONGEST_LINE)
        return mh_fail(error, MH_ERROR_FAILED, "a description is longer than the format allows: %.60s",
                       out->str + start);
    return TRUE;
}

void
mh_archive_writer_list(MhConsumer *writer, const char *path, const char *sha256)
{
    Writer *self = (Writer *)writer;
    MH_LOCK_SCOPE(&self->lock);
    g_string_append_printf(self->sums, "%s" MH_SUM_SEPARATOR "%s\n", sha256, path);
}

static gboolean
write_file(Writer *self, const char *plain_path, const GString *text, GError **error)
{
    g_autofree char *name = g_strconcat(plain_path, mh_file_suffix(self->storage), NULL);
    g_autofree char *path = mh_file_path(self->storage, name);
    MhFileSum sum;
    if (!mh_file_fill(mh_file_create(self->storage, path, &sum, error), text->str, text->len, error))
        return FALSE;
    mh_archive_writer_list(&self->consumer, path, sum.sha256);
    return TRUE;
}

static gboolean
write_catalog(Writer *self, const MhCatalog *catalog, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!append_record(text, mh_header_to_json(catalog), error))
        return FALSE;
    for (guint i = 0; i < catalog->objects->len; i++)
        if (!append_record(text, mh_object_to_json(catalog->objects->pdata[i], mh_file_suffix(self->storage)), error))
            return FALSE;
    return write_file(self, MH_CATALOG_FILE, text, error);
}

static gboolean
write_accounts(Writer *self, const GPtrArray *accounts, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < accounts->len; i++)
        if (!append_record(text, mh_account_to_json(accounts->pdata[i]), error))
            return FALSE;
    return write_file(self, MH_ACCOUNTS_FILE, text, error);
}

static gboolean
write_definition(Writer *self, const MhObject *object, GError **error)
{
    g_autofree char *path = mh_native_definition_file(object, "");
    g_autoptr(GString) text = g_string_new_len(object->definition->str, (gssize)object->definition->len);
    return write_file(self, path, g_string_append_c(text, '\n'), error);
}

typedef struct {
    Writer *writer;
    const MhObject *object;
} Definition;

static gboolean
write_queued_definition(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const Definition *definition = data;
    return write_definition(definition->writer, definition->object, error);
}

static gboolean
add_definition(Writer *self, const MhObject *object, GError **error)
{
    if (object->definition->len >= MH_LONGEST_DEFINITION)
        return mh_fail(error, MH_ERROR_FAILED, "the definition of %s is longer than the format allows", object->label);
    if (self->definitions == NULL)
        return write_definition(self, object, error);
    Definition *definition = g_memdup2(&(Definition){ self, object }, sizeof *definition);
    return mh_backlog_add(self->definitions, write_queued_definition, definition, g_free, 0, error);
}

static gboolean
writer_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    Writer *self = (Writer *)consumer;
    self->storage = storage;
    self->manifest.time = g_strdup(catalog->origin.time);
    self->manifest.encryption = storage->keys != NULL ? g_strdup(MH_ENCRYPTION) : NULL;
    self->manifest.has_accounts = catalog->accounts != NULL;
    self->manifest.objects = catalog->objects->len;
    /* Only a backup is approved. */
    if (self->approve != NULL) {
        self->manifest.places = mh_origin_list_places(&catalog->origin);
        self->manifest.clock_from = catalog->origin.clock_from;
        self->manifest.clock_to = catalog->origin.clock_to;
    }
    self->objects = g_ptr_array_ref(catalog->objects);
    if (catalog->objects->len > MH_MOST_OBJECTS)
        return mh_fail(error, MH_ERROR_FAILED, "a dump holds at most %d objects. Split it with -B", MH_MOST_OBJECTS);
    if (!write_catalog(self, catalog, error))
        return FALSE;
    if (catalog->accounts != NULL && !write_accounts(self, catalog->accounts, error))
        return FALSE;
    /* A stream has all definitions before its first chunk, and so has a folder that another layout watches over.
     * One thread keeps their order in the list of hashes. */
    if (catalog->objects->len > MOST_OBJECTS_BEFORE_ROWS && storage->list != NULL && storage->folder == NULL) {
        self->definitions = mh_backlog_new(1, G_MAXSSIZE, error);
        if (self->definitions == NULL)
            return FALSE;
    }
    MH_FOREACH (const MhObject, object, catalog->objects)
        if (object->definition != NULL && !add_definition(self, object, error))
            return FALSE;
    return TRUE;
}

static gboolean
writer_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    Writer *self = (Writer *)consumer;
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(self->chunks, mh_chunk_ref(chunk));
    self->manifest.chunks++;
    self->manifest.rows += chunk->checksum.rows;
    self->manifest.bytes += chunk->bytes;
    self->manifest.file_bytes += chunk->file_size;
    return self->manifest.chunks + self->manifest.objects + MH_LIST_FILES <= MH_MOST_FILES ||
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
    g_autoptr(GString) text = g_string_new(NULL);
    g_ptr_array_sort(self->chunks, compare_chunks);
    MH_FOREACH (const MhChunk, chunk, self->chunks) {
        if (!append_record(text, mh_chunk_to_json(chunk), error))
            return FALSE;
        mh_archive_writer_list(&self->consumer, chunk->file, chunk->sha256);
    }
    return write_file(self, MH_CHUNKS_FILE, text, error);
}

/* Another program may have tidied up meanwhile, or a store may have lost what it had acknowledged. */
static gboolean
check_stored(const Writer *self, const GPtrArray *files, GError **error)
{
    g_autoptr(GHashTable) stored = mh_path_set_new(files);
    g_autofree char *sums = mh_file_path(self->storage, MH_SUMS_FILE);
    g_autofree char *missing = !g_hash_table_contains(stored, sums) ? g_strdup(sums) : NULL;
    /* In mydumper's layout, this comes even later than the manifest. */
    g_hash_table_add(stored, MH_METADATA_FILE);
    for (const char *line = self->sums->str; missing == NULL && *line != '\0'; line = strchr(line, '\n') + 1) {
        const char *start = line + MH_SHA256_HEX_LENGTH + strlen(MH_SUM_SEPARATOR);
        g_autofree char *path = g_strndup(start, strcspn(start, "\n"));
        if (!g_hash_table_contains(stored, path))
            missing = g_steal_pointer(&path);
    }
    if (missing == NULL)
        return TRUE;
    mh_fail(error, MH_ERROR_FAILED, "it was written, but is not there");
    return mh_storage_fail_in(self->storage, missing, error);
}

static gboolean
check_before_commit(Writer *self, GError **error)
{
    if (self->storage->list == NULL)
        return TRUE;
    g_autoptr(GPtrArray) files = self->storage->list(self->storage, error);
    if (files == NULL)
        return FALSE;
    /* The caller checks first, since it knows of likelier causes. */
    if (self->approve != NULL && !self->approve(self->approve_data, &self->manifest, files, error))
        return FALSE;
    return check_stored(self, files, error);
}

static gboolean
writer_end(MhConsumer *consumer, GError **error)
{
    Writer *self = (Writer *)consumer;
    g_autofree char *sums = mh_file_path(self->storage, MH_SUMS_FILE);
    g_autofree char *last = mh_file_path(self->storage, MH_MANIFEST_FILE);
    if (self->definitions != NULL && !mh_backlog_wait(self->definitions, error))
        return FALSE;
    /* Some flaws show only in the rows. */
    for (guint i = 0; i < self->objects->len; i++)
        if (mh_object_flaw(self->objects->pdata[i]) != NULL)
            self->manifest.flawed_objects++;
    if (!write_chunk_list(self, error))
        return FALSE;
    if (!mh_storage_write(self->storage, sums, self->sums, error))
        return FALSE;
    if (!check_before_commit(self, error))
        return FALSE;
    self->manifest.sums_sha256 = mh_sha256(self->sums->str, self->sums->len);
    self->manifest.finished = mh_text_time_now();
    g_autoptr(GString) manifest = g_string_new(NULL);
    append_json(manifest, mh_manifest_to_json(&self->manifest), JSON_INDENT(2));
    return self->storage->commit(self->storage, last, manifest, error);
}

static void
writer_free(MhConsumer *consumer)
{
    Writer *self = (Writer *)consumer;
    g_clear_pointer(&self->definitions, mh_backlog_free);
    mh_manifest_clear(&self->manifest);
    g_string_free(self->sums, TRUE);
    g_clear_pointer(&self->objects, g_ptr_array_unref);
    g_ptr_array_unref(self->chunks);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhConsumer *
mh_archive_writer_new(MhApproveFunc approve, gpointer data)
{
    Writer *self = g_new0(Writer, 1);
    self->consumer = (MhConsumer){ .begin = writer_begin,
                                   .chunk = writer_chunk,
                                   .table_end = mh_consumer_ignore_table_end,
                                   .end = writer_end,
                                   .free = writer_free };
    self->manifest = (MhManifest){ .version = MH_FORMAT_VERSION,
                                   .tool = g_strdup("myhaul " MYHAUL_VERSION),
                                   .started = mh_text_time_now() };
    self->approve = approve;
    self->approve_data = data;
    self->sums = g_string_new(NULL);
    self->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref);
    pthread_mutex_init(&self->lock, NULL);
    return &self->consumer;
}
