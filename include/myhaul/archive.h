/* The native layout of a dump, as docs/format.md defines it. */
#pragma once

#include "myhaul/consumer.h"
#include "myhaul/selection.h"

#define MH_FORMAT_VERSION 1

typedef struct {
    guint version;
    char *tool;
    char *started; /* ISO 8601, UTC */
    char *finished;
    guint64 objects;
    guint64 chunks;
    guint64 rows;
    guint64 bytes;      /* of the chunks, before compression */
    guint64 file_bytes; /* of the chunks, as stored */
    char *sums_sha256;
} MhManifest;

/* Completes a dump in the storage to which the producer writes the chunks. */
MhConsumer *mh_archive_writer_new(void);

typedef struct MhArchive MhArchive;

/* Reads and checks the manifest, the catalog and the list of chunks. Borrows `storage`. */
MhArchive *mh_archive_open(MhStorage *storage, GCancellable *cancellable, GError **error);
void mh_archive_free(MhArchive *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhArchive, mh_archive_free)

const MhManifest *mh_archive_manifest(const MhArchive *self);
/* All objects, with exact `rows` and `bytes`. */
const MhCatalog *mh_archive_catalog(const MhArchive *self);
/* The table's MhChunks, in key order. */
const GPtrArray *mh_archive_chunks(const MhArchive *self, const MhObject *table);

/* Narrows what is replayed, reads those definitions, and checks that those files exist. Call it once. The archive
 * owns the result. */
MhCatalog *mh_archive_select(MhArchive *self, const MhSelection *selection, MhLog *log, GError **error);
/* Sends the selected objects and their chunks, each table's in key order. May be repeated. */
gboolean mh_archive_replay(MhArchive *self, MhConsumer *consumer, GError **error);
