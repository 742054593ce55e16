/* The storage drivers. */
#pragma once

#include <sys/types.h>

#include "myhaul/io/store.h"

#define MH_S3_SCHEME "s3://"

MhStore *mh_directory_store_new(const char *path);
MhStore *mh_s3_store_new(const char *location, const MhStoreOptions *options, GError **error);
/* This process, for a run that finds its lock. */
char *mh_lock_holder_describe(void);

MhStorage *mh_directory_new_for_writing(const char *path, GError **error);
gboolean mh_directory_probe(const char *path, guint64 *free_bytes, GError **error);
MhStorage *mh_directory_new_for_reading(const char *path, GError **error);
/* As in MhStore, for what those two have returned. */
GPtrArray *mh_directory_list_folders(MhStorage *storage, GError **error);
gboolean mh_directory_remove(MhStorage *storage, const GPtrArray *paths, GError **error);
gboolean mh_directory_sweep(MhStorage *storage, GError **error);
/* Has a commit give all that it has made to this owner. */
void mh_directory_bequeath(MhStorage *storage, uid_t user, gid_t group);

/* Undoes in a child what myhaul has set for itself. A GSpawnChildSetupFunc. */
void mh_child_free_signals(gpointer data);

/* Streams over an open file, which they take over. `label` names it in messages about writing. */
MhSink *mh_file_sink_new(int fd, const char *label);
MhSource *mh_file_source_new(int fd);
