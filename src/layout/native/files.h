/* The files of a dump, through their layers: encryption where the name says so, and the hash of what is stored. */
#pragma once

#include "myhaul/io/hash.h"
#include "records.h"

/* Borrows the paths. */
GHashTable *mh_path_set_new(const GPtrArray *paths);
/* What the storage's files end with, if they are encrypted; otherwise "". */
const char *mh_file_suffix(const MhStorage *storage);
/* The path of one of the dump's files that is no chunk. */
char *mh_file_path(const MhStorage *storage, const char *name);
MhSink *mh_file_create(MhStorage *storage, const char *path, MhFileSum *sum, GError **error);
/* Writes all of a file, finishes it and frees it. `file` may be NULL after an error. */
gboolean mh_file_fill(MhSink *file, const char *data, gsize length, GError **error);
/* Takes over `stored`, which may be NULL after an error. */
MhSource *mh_file_decrypt(const MhStorage *storage, const char *path, MhSource *stored, GError **error);
MhSource *mh_file_open(MhStorage *storage, const char *path, const char *sha256, GError **error);

typedef gboolean (*MhLineFunc)(gpointer data, const char *line, gsize length, GError **error);
/* An error names the file. */
gboolean mh_file_for_each_line(MhStorage *storage, const char *path, const char *sha256, GCancellable *cancellable,
                               MhLineFunc parse, gpointer data, GError **error);

/* Has a writer of mh_archive_writer_new() put a file of another's into SHA256SUMS. Any thread may call. */
void mh_archive_writer_list(MhConsumer *writer, const char *path, const char *sha256);

/* The writer for the storage of mh_stream_storage_new(). */
MhConsumer *mh_stream_writer_new(void);

/* Path to hash, from SHA256SUMS. */
GHashTable *mh_sums_read(MhStorage *storage, const MhManifest *manifest, GCancellable *cancellable, GError **error);
/* A stray file among the rows may be a chunk that someone expects to be loaded. Elsewhere it does no harm. */
gboolean mh_sums_check_strays(GHashTable *sums, const MhStorage *storage, const GPtrArray *files, GError **error);
