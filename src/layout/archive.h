/* What each reader of a layout fills in. Its own struct begins with an MhArchive. */
#pragma once

#include "myhaul/layout/archive.h"

struct MhArchive {
    /* Gives the selected objects their definitions and chunks, where opening has not. */
    gboolean (*complete)(MhArchive *self, const MhSelection *selection, GError **error);
    /* Optional: the last check of a selection that is not empty. */
    gboolean (*check_files)(MhArchive *self, GError **error);
    /* Only of a stream, and only until it has been received. */
    gboolean (*receive)(MhArchive *self, MhConsumer *consumer, GError **error);
    /* Releases the reader's own members. */
    void (*clear)(MhArchive *self);
    gboolean has_digests;
    gboolean has_system_databases; /* its writer takes the server's own databases unasked, so a load spares them */

    MhStorage *storage;
    GCancellable *cancellable;
    MhManifest manifest;
    MhCatalog *catalog;
    MhCatalog *selected;
    GHashTable *objects; /* mh_object_key() to MhObject */
    GHashTable *chunks;  /* MhObject to GPtrArray of MhChunk */
};

void mh_archive_init(MhArchive *self, MhStorage *storage, GCancellable *cancellable);
/* Enters an object of the catalog into `objects` and `chunks`. FALSE if another has its name. */
gboolean mh_archive_index_object(MhArchive *self, MhObject *object);
/* NULL if it has no such object. */
MhObject *mh_archive_find(const MhArchive *self, MhObjectKind kind, const char *database, const char *name);
/* Fails with MH_ERROR_DAMAGED, naming the file. */
gboolean mh_archive_fail_in(const MhArchive *self, const char *path, const char *fault, GError **error);
/* Makes it its table's next chunk, and counts it for the table and in `totals`, but for the size of its file. */
void mh_archive_add_chunk(MhArchive *self, MhChunk *chunk, MhManifest *totals);
