/* A place that holds a dump's files, under relative paths with '/'. Any thread may call. */
#pragma once

#include "myhaul/stream.h"

typedef struct MhStorage MhStorage;
struct MhStorage {
    char *location; /* for messages */
    /* An existing file is an error, never overwritten. */
    MhSink *(*create)(MhStorage *self, const char *path, GError **error);
    /* A missing file is MH_ERROR_DAMAGED. */
    MhSource *(*open)(MhStorage *self, const char *path, GError **error);
    /* The paths of all files. */
    GPtrArray *(*list)(MhStorage *self, GError **error);
    /* Makes every finished file durable, and only then lets this last one appear, whole. */
    gboolean (*commit)(MhStorage *self, const char *path, const GString *content, GError **error);
    /* Removes what was created here, unless it was committed. */
    void (*free)(MhStorage *self);
};

/* Opens `location` to write a new dump. One that is not empty is MH_ERROR_USAGE. */
MhStorage *mh_storage_new_for_writing(const char *location, GError **error);
#define MH_STORAGE_SPACE_UNKNOWN G_MAXUINT64
/* Fails where mh_storage_new_for_writing() would, but creates nothing. Sets `free_bytes` either way. */
gboolean mh_storage_probe(const char *location, guint64 *free_bytes, GError **error);
/* A location that does not exist is MH_ERROR_USAGE. */
MhStorage *mh_storage_new_for_reading(const char *location, GError **error);
void mh_storage_free(MhStorage *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhStorage, mh_storage_free)

/* Whether `path` is relative, printable, and free of "." and ".." parts. Drivers refuse any other. */
gboolean mh_storage_path_is_safe(const char *path);
