/* A view on one file of a storage. */
#include "myhaul/io/storage.h"

#define LARGEST_HELD_FILE ((guint64)64 * 1024 * 1024)

typedef struct {
    MhStorage storage;
    MhStorage *origin;
    const char *path;
    GString *content; /* NULL if it is read where it lies */
} HeldFile;

static MhSource *
held_open(MhStorage *storage, const char *path, GError **error)
{
    const HeldFile *self = (const HeldFile *)storage;
    if (self->content != NULL && strcmp(path, self->path) == 0)
        return mh_memory_source_new(self->content->str, self->content->len);
    return self->origin->open(self->origin, path, error);
}

static void
held_free(MhStorage *storage)
{
    HeldFile *self = (HeldFile *)storage;
    if (self->content != NULL)
        g_string_free(self->content, TRUE);
    g_free(self);
}

MhStorage *
mh_storage_hold_file(MhStorage *self, const char *path, guint64 size, GError **error)
{
    GString *content = NULL;
    if (self->transfers > 0 && size <= LARGEST_HELD_FILE &&
        (content = mh_storage_read(self, path, size, error)) == NULL)
        return NULL;
    HeldFile *held = g_new(HeldFile, 1);
    *held = (HeldFile){ { .location = self->location,
                          .keys = self->keys != NULL ? mh_keys_ref(self->keys) : NULL,
                          .program = self->program,
                          .open = held_open,
                          .free = held_free },
                        self,
                        path,
                        content };
    return &held->storage;
}
