/* A chunk is held in memory for as long as it may equal an earlier one. It is shared only once the stored copy has
 * been compared with it, byte for byte. */
#include <stdatomic.h>

#include "myhaul/base/backlog.h"
#include "private.h"

#define BACKLOG_PER_WORKER ((gsize)8 * 1024 * 1024)
#define BLOCK_SIZE ((gsize)128 * 1024)

typedef struct {
    MhStorage storage;
    MhStorage *fresh;
    MhStorage *earlier;
    const MhRun *run;
    GHashTable *chunks;  /* hash to MhChunk */
    GHashTable *largest; /* a table's folder to its MhChunk with the largest file */
    MhBacklog *backlog;
    atomic_ullong shared_bytes;
    atomic_bool has_found_damage;
    atomic_bool cannot_share;
} Sharing;

typedef struct {
    MhSink sink;
    Sharing *sharing;
    char *path;
    guint64 most_held;
    GString *held;
    MhSink *passed; /* once it has grown beyond that */
} File;

static gboolean
check_stored_copy(const Sharing *self, const MhChunk *chunk, const GString *content, GError **error)
{
    MhSource *stored = self->earlier->open(self->earlier, chunk->file, error);
    g_autoptr(MhSource) file = stored != NULL ? mh_sized_source_new(stored, content->len) : NULL;
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    gssize length = -1;
    for (gsize done = 0; file != NULL && (length = file->read(file, block, BLOCK_SIZE, error)) > 0;
         done += (gsize)length)
        if (memcmp(block, content->str + done, (gsize)length) != 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "it has changed since it was written");
    return length == 0;
}

static gboolean
try_sharing(Sharing *self, const char *path, const GString *content)
{
    g_autofree char *sha256 = mh_sha256(content->str, content->len);
    const MhChunk *chunk = g_hash_table_lookup(self->chunks, sha256);
    if (chunk == NULL || atomic_load(&self->cannot_share))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean is_sound = check_stored_copy(self, chunk, content, &failure);
    if (is_sound && self->fresh->share(self->fresh, path, self->earlier, chunk->file, &failure)) {
        atomic_fetch_add(&self->shared_bytes, content->len);
        return TRUE;
    }
    if (g_cancellable_is_cancelled(self->run->cancellable))
        return FALSE;
    gboolean is_damage = g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED);
    if (is_damage && !atomic_exchange(&self->has_found_damage, TRUE))
        mh_log(self->run->log, MH_LOG_WARNING,
               "the backup before this one is damaged, as may be others that share its files: %s/%s: %s. This one "
               "gets a new copy",
               self->earlier->location, chunk->file, failure->message);
    if (!is_damage && !atomic_exchange(&self->cannot_share, TRUE))
        mh_log(self->run->log, MH_LOG_WARNING,
               "chunks are written anew, as with --no-share, since sharing %s failed: %s", chunk->file,
               failure->message);
    return FALSE;
}

static gboolean
store_file(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const File *file = data;
    return try_sharing(file->sharing, file->path, file->held) ||
           mh_storage_write(file->sharing->fresh, file->path, file->held, error);
}

static gboolean
file_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    File *self = (File *)sink;
    if (self->passed == NULL && self->held->len + length <= self->most_held) {
        g_string_append_len(self->held, data, (gssize)length);
        return TRUE;
    }
    if (self->passed == NULL) {
        g_autoptr(GString) held = g_steal_pointer(&self->held);
        self->passed = self->sharing->fresh->create(self->sharing->fresh, self->path, error);
        if (self->passed == NULL || !self->passed->write(self->passed, held->str, held->len, error))
            return FALSE;
    }
    return self->passed->write(self->passed, data, length, error);
}

static gboolean
file_finish(MhSink *sink, GError **error)
{
    File *self = (File *)sink;
    if (self->passed != NULL)
        return self->passed->finish(self->passed, error);
    File *later = g_memdup2(self, sizeof *self);
    self->path = NULL;
    self->held = NULL;
    return mh_backlog_add(self->sharing->backlog, store_file, later, (GDestroyNotify)mh_sink_free, later->held->len,
                          error);
}

static void
file_free(MhSink *sink)
{
    File *self = (File *)sink;
    g_clear_pointer(&self->passed, mh_sink_free);
    if (self->held != NULL)
        g_string_free(self->held, TRUE);
    g_free(self->path);
    g_free(self);
}

static MhSink *
sharing_create(MhStorage *storage, const char *path, GError **error)
{
    Sharing *self = (Sharing *)storage;
    g_autofree char *folder = g_path_get_dirname(path);
    const MhChunk *largest = g_hash_table_lookup(self->largest, folder);
    if (largest == NULL || atomic_load(&self->cannot_share))
        return self->fresh->create(self->fresh, path, error);
    File *file = g_new(File, 1);
    *file = (File){
        { file_write, file_finish, file_free }, self, g_strdup(path), largest->file_size, g_string_new(NULL), NULL
    };
    return &file->sink;
}

static GPtrArray *
sharing_list(MhStorage *storage, GError **error)
{
    Sharing *self = (Sharing *)storage;
    return mh_backlog_wait(self->backlog, error) ? self->fresh->list(self->fresh, error) : NULL;
}

static gboolean
sharing_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    Sharing *self = (Sharing *)storage;
    return mh_backlog_wait(self->backlog, error) && self->fresh->commit(self->fresh, path, content, error);
}

guint64
mh_sharing_storage_bytes(MhStorage *storage)
{
    return atomic_load(&((Sharing *)storage)->shared_bytes);
}

static void
sharing_free(MhStorage *storage)
{
    Sharing *self = (Sharing *)storage;
    g_clear_pointer(&self->backlog, mh_backlog_free);
    mh_storage_free(self->fresh);
    g_hash_table_unref(self->chunks);
    g_hash_table_unref(self->largest);
    g_free(self);
}

static void
index_chunks(Sharing *self, const GPtrArray *chunks)
{
    for (guint i = 0; chunks != NULL && i < chunks->len; i++) {
        MhChunk *chunk = chunks->pdata[i];
        g_hash_table_insert(self->chunks, chunk->sha256, chunk);
        g_autofree char *folder = g_path_get_dirname(chunk->file);
        const MhChunk *largest = g_hash_table_lookup(self->largest, folder);
        if (largest == NULL || largest->file_size < chunk->file_size)
            g_hash_table_insert(self->largest, g_steal_pointer(&folder), chunk);
    }
}

MhStorage *
mh_sharing_storage_new(MhStorage *fresh, MhStorage *earlier_storage, const MhArchive *earlier, const MhRun *run,
                       GError **error)
{
    Sharing *self = g_new0(Sharing, 1);
    self->storage = (MhStorage){ .location = fresh->location,
                                 .create = sharing_create,
                                 .list = sharing_list,
                                 .commit = sharing_commit,
                                 .free = sharing_free };
    self->fresh = fresh;
    self->earlier = earlier_storage;
    self->run = run;
    self->chunks = g_hash_table_new(g_str_hash, g_str_equal);
    self->largest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GPtrArray *objects = mh_archive_catalog(earlier)->objects;
    for (guint i = 0; i < objects->len; i++)
        index_chunks(self, mh_archive_chunks(earlier, objects->pdata[i]));

    g_autoptr(MhStorage) storage = &self->storage;
    guint workers = MAX(run->threads, fresh->transfers);
    self->backlog = mh_backlog_new(workers, workers * BACKLOG_PER_WORKER, error);
    return self->backlog != NULL ? g_steal_pointer(&storage) : NULL;
}
