/* Byte streams, and filters that stack on them. Use each from one thread at a time.
 * A filter, here or in another header, takes over the stream that it is given. */
#pragma once

#include "myhaul/base/error.h"

typedef struct MhSink MhSink;
struct MhSink {
    gboolean (*write)(MhSink *self, const void *data, gsize length, GError **error);
    /* Flushes every layer and closes. What is freed without it counts as abandoned. */
    gboolean (*finish)(MhSink *self, GError **error);
    /* NULL if g_free() does it. */
    void (*free)(MhSink *self);
};

typedef struct MhSource MhSource;
struct MhSource {
    /* Returns the bytes read, -1 on error, or 0 at the end, by which time every layer has made its checks. */
    gssize (*read)(MhSource *self, void *buffer, gsize size, GError **error);
    /* NULL if g_free() does it. */
    void (*free)(MhSource *self);
};

/* Writes `text`, unless cancelled, and empties it. */
gboolean mh_sink_drain(MhSink *self, GString *text, GCancellable *cancellable, GError **error);
void mh_sink_free(MhSink *self);
void mh_source_free(MhSource *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSink, mh_sink_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSource, mh_source_free)

/* Appends to `buffer`, which it borrows. */
MhSink *mh_memory_sink_new(GString *buffer);
/* Reads from `data`, which it borrows. */
MhSource *mh_memory_source_new(const void *data, gsize length);

/* Reads to the end, into `into` unless that is NULL. More than `limit` bytes are MH_ERROR_DAMAGED. */
gboolean mh_source_drain(MhSource *self, GString *into, guint64 limit, GCancellable *cancellable, GError **error);

/* Adds the bytes that pass to `*count`. */
MhSource *mh_counting_source_new(MhSource *next, guint64 *count);
/* Fills `start` with the first bytes, or all that there are, and returns a source that still has them, or NULL. */
MhSource *mh_source_peek(MhSource *next, GString *start, gsize length, GError **error);
/* Fails with MH_ERROR_DAMAGED on the first byte too many, or at an early end. */
MhSource *mh_sized_source_new(MhSource *next, guint64 size);
