/* Files that are held in memory, to be read. */
#include "myhaul/base/bytes.h"
#include "myhaul/io/storage.h"

#define LARGEST_CACHED_FILE ((guint64)64 * 1024 * 1024)

typedef struct {
    MhStorage storage;
    GHashTable *files;
    MhStorage *origin; /* has the other files, or is NULL */
} Memory;

static MhSource *
memory_open(MhStorage *storage, const char *path, GError **error)
{
    const Memory *self = (const Memory *)storage;
    const GString *content = g_hash_table_lookup(self->files, path);
    if (content != NULL)
        return mh_memory_source_new(content->str, content->len);
    if (self->origin != NULL)
        return self->origin->open(self->origin, path, error);
    mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
    return NULL;
}

static void
memory_free(MhStorage *storage)
{
    g_hash_table_unref(((Memory *)storage)->files);
    g_free(storage->location);
    g_free(storage);
}

MhStorage *
mh_memory_storage_new(const char *location)
{
    Memory *self = g_new0(Memory, 1);
    self->storage = (MhStorage){ .location = g_strdup(location), .open = memory_open, .free = memory_free };
    self->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free);
    return &self->storage;
}

void
mh_memory_storage_add(MhStorage *self, const char *path, GString *content)
{
    g_hash_table_insert(((Memory *)self)->files, g_strdup(path), content);
}

MhStorage *
mh_storage_cache_file(MhStorage *self, const char *path, guint64 size, GError **error)
{
    g_autoptr(MhStorage) cache = mh_memory_storage_new(self->location);
    ((Memory *)cache)->origin = self;
    cache->keys = self->keys != NULL ? mh_keys_ref(self->keys) : NULL;
    cache->program = self->program;
    if (self->transfers > 0 && size <= LARGEST_CACHED_FILE) {
        GString *content = mh_storage_read(self, path, size, error);
        if (content == NULL)
            return NULL;
        mh_memory_storage_add(cache, path, content);
    }
    return g_steal_pointer(&cache);
}
