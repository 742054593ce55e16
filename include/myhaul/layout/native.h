/* The native layout of a dump, as docs/format.md defines it: as files, and as a tar stream. */
#pragma once

#include "myhaul/layout/archive.h"

/* Has the last word before a dump is committed, once all its `files` are stored, and may add to its manifest. */
typedef gboolean (*MhApproveFunc)(gpointer data, MhManifest *manifest, const GPtrArray *files, GError **error);

/* Completes a dump in the storage to which the producer writes the chunks. `approve` may be NULL. */
MhConsumer *mh_archive_writer_new(MhApproveFunc approve, gpointer data);
/* The storage for a dump that is written as a stream. Takes over `out`. */
MhStorage *mh_stream_storage_new(MhSink *out);

/* Reads and checks the manifest, the catalog and the list of chunks. Borrows `storage`. A key that is missing or wrong
 * is MH_ERROR_USAGE. */
MhArchive *mh_archive_open(MhStorage *storage, GCancellable *cancellable, GError **error);
/* Reads a stream up to its first rows. Takes over `in`. It keeps the small files in `memory`, which it borrows. */
MhArchive *mh_archive_open_stream(MhStorage *memory, MhSource *in, GCancellable *cancellable, GError **error);
