/* What the reader of native dumps shares with those that build on it: of a stream, and of a sidecar. */
#pragma once

#include "files.h"
#include "layout/archive.h"

typedef struct {
    MhArchive archive;
    MhManifest found;             /* the totals of what was read */
    GHashTable *sums;             /* path to hash */
    GHashTable *claimed;          /* those paths that the catalog or a chunk has named */
    GHashTable *definition_files; /* MhObject to path */
    GPtrArray *companions;        /* of a sidecar: the paths that it lists for myloader's sake */
} MhNativeArchive;

void mh_native_archive_init(MhNativeArchive *self, MhStorage *storage, GCancellable *cancellable);
void mh_native_archive_clear(MhArchive *archive);
/* Reads the catalog and the accounts, going by `sums` and the manifest's `encryption`. */
gboolean mh_native_archive_read_objects(MhNativeArchive *self, GError **error);
