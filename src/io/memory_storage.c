/* Files that are held in memory, to be read. */
#include "myhaul/base/bytes.h"
#include "myhaul/io/storage.h"

typedef struct {
    MhStorage storage;
    GHashTable *files;
} Memory;

static MhSource *
memory_open(MhStorage *storage, const char *path, GError **error)
{
    const GString *content = g_hash_table_lookup(((const Memory *)storage)->files, path);
    if (content == NULL)
        mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
    return content != NULL ? mh_memory_source_new(content->str, content->len) : NULL;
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
    Memory *self = g_new(Memory, 1);
    *self = (Memory){ { .location = g_strdup(location), .open = memory_open, .free = memory_free },
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mh_string_free) };
    return &self->storage;
}

void
mh_memory_storage_add(MhStorage *self, const char *path, GString *content)
{
    g_hash_table_insert(((Memory *)self)->files, g_strdup(path), content);
}
