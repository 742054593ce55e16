/* The native layout of a dump, as docs/format.md defines it. */
#pragma once

#include "myhaul/layout/manifest.h"
#include "myhaul/model/consumer.h"
#include "myhaul/model/selection.h"

/* Has the last word before a dump is committed, once all its `files` are stored, and may add to its manifest. */
typedef gboolean (*MhSealFunc)(gpointer data, MhManifest *manifest, const GPtrArray *files, GError **error);

/* Completes a dump in the storage to which the producer writes the chunks. `seal` may be NULL. */
MhConsumer *mh_archive_writer_new(MhSealFunc seal, gpointer data);

/* These two together write a tar stream. Takes over `out`. */
MhStorage *mh_stream_storage_new(MhSink *out);
MhConsumer *mh_stream_writer_new(void);

typedef struct MhArchive MhArchive;

/* Reads and checks the manifest, the catalog and the list of chunks. Borrows `storage`. A key that is
 * missing or wrong is MH_ERROR_USAGE. */
MhArchive *mh_archive_open(MhStorage *storage, GCancellable *cancellable, GError **error);
void mh_archive_free(MhArchive *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhArchive, mh_archive_free)

const MhManifest *mh_archive_manifest(const MhArchive *self);
/* Whether another program has written it. Its rows are then checked, and counted, as they are selected. */
gboolean mh_archive_is_foreign(const MhArchive *self);
/* All objects, with exact `rows` and `bytes`. */
const MhCatalog *mh_archive_catalog(const MhArchive *self);
/* The table's MhChunks, in key order. */
const GPtrArray *mh_archive_chunks(const MhArchive *self, const MhObject *table);

/* Narrows what is replayed, reads those definitions, and checks that those files exist. Call it once. The archive
 * owns the result. */
MhCatalog *mh_archive_select(MhArchive *self, const MhSelection *selection, MhLog *log, GError **error);
/* Sends the selected objects and their chunks, each table's in key order. May be repeated. */
gboolean mh_archive_replay(MhArchive *self, MhConsumer *consumer, GError **error);

/* Reads a stream up to its first rows. Takes over `in`. It keeps the small files in `memory`, which it borrows. Until
 * the stream has been received, rows and bytes are estimates, and the manifest is empty. */
MhArchive *mh_archive_open_stream(MhStorage *memory, MhSource *in, GCancellable *cancellable, GError **error);
gboolean mh_archive_is_arriving(const MhArchive *self);
/* Reads the rest, and sends what is selected as it comes, each chunk with its bytes, unless `consumer` is NULL. Later
 * replays have the chunks without their files. */
gboolean mh_archive_receive(MhArchive *self, MhConsumer *consumer, GError **error);
