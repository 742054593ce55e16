/* A directory or an s3:// prefix, which is a dump or has dumps as its folders. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/io/storage.h"

#define MH_SPACE_UNKNOWN G_MAXUINT64

/* For a remote store. What it points to must outlive the store and its storages. */
typedef struct {
    char **environment;
    guint threads;
    guint connect_timeout; /* seconds, or 0 */
    guint timeout;         /* seconds in which a transfer must make progress */
    MhLog *log;
    GCancellable *cancellable;
} MhStoreOptions;

/* A `folder` of NULL is the store itself. A storage may outlive its store. */
typedef struct MhStore MhStore;
struct MhStore {
    char *location;

    /* To read a dump. A store that does not exist is MH_ERROR_USAGE. Any thread may call. */
    MhStorage *(*open)(MhStore *self, const char *folder, GError **error);
    /* To write one. A place that is not empty is MH_ERROR_USAGE. */
    MhStorage *(*create)(MhStore *self, const char *folder, GError **error);
    /* Fails where `create` would, but creates nothing. Sets `free_bytes` either way. */
    gboolean (*probe)(MhStore *self, const char *folder, guint64 *free_bytes, GError **error);
    gboolean (*exists)(MhStore *self);

    /* Their names. A symbolic link is none. */
    GPtrArray *(*list_folders)(MhStore *self, GError **error);
    /* Puts a small file at the top, whole and durably, in place of any that is there. */
    gboolean (*replace)(MhStore *self, const char *name, const GString *content, GError **error);
    /* Removes files, some of which may be gone already. The removal of those at the folder's top is durable. */
    gboolean (*remove)(MhStore *self, const char *folder, const GPtrArray *paths, GError **error);
    /* Removes what is no file: empty directories, and uploads that were never finished. */
    gboolean (*sweep)(MhStore *self, const char *folder, GError **error);

    /* Keeps other runs out until the store is freed, or fails with MH_ERROR_BUSY. Creates the store if need be. Where
     * a lock does not end with its process, that of a dead one expires after `lease` seconds. */
    gboolean (*lock)(MhStore *self, const char *name, guint lease, GError **error);
    /* Fails with MH_ERROR_BUSY unless the lock has been held without a break. */
    gboolean (*confirm_lock)(MhStore *self, GError **error);
    void (*free)(MhStore *self);
};

/* Changes nothing. Wrong settings, credentials that are refused and a missing bucket are MH_ERROR_USAGE. */
MhStore *mh_store_new(const char *location, const MhStoreOptions *options, GError **error);
/* A saved tar file, which has only `open`, `exists` and `list_folders`. */
MhStore *mh_tar_store_new(const char *path, GError **error);
void mh_store_free(MhStore *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhStore, mh_store_free)
