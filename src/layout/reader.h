/* What the reader of stored dumps shares with that of streams. */
#pragma once

#include "layout/native/files.h"

typedef struct MhTarInput MhTarInput;
typedef struct MhImport MhImport;

struct MhArchive {
    MhStorage *storage;
    GCancellable *cancellable;
    MhManifest manifest;
    MhManifest found; /* the totals of what was read */
    MhCatalog *catalog;
    MhCatalog *selected;
    GHashTable *sums;             /* path to hash */
    GHashTable *claimed;          /* those paths that the catalog or a chunk has named */
    GHashTable *objects;          /* mh_object_key() to MhObject */
    GHashTable *definition_files; /* MhObject to path */
    GHashTable *chunks;           /* MhObject to GPtrArray of MhChunk */
    MhTarInput *tar_input;        /* of a stream */
    GPtrArray *companions;        /* of a sidecar: the paths that it lists for myloader's sake */
    MhImport *import;             /* of a dump that mydumper has written */
};

MhArchive *mh_archive_new(MhStorage *storage, GCancellable *cancellable);
/* Reads the catalog and the accounts, going by `sums` and the manifest's `encryption`. */
gboolean mh_archive_read_objects(MhArchive *self, GError **error);
void mh_tar_input_free(MhTarInput *self);
/* Checks and completes the selected objects. */
gboolean mh_import_select(MhArchive *archive, const MhSelection *selection, GError **error);
void mh_import_free(MhImport *self);
