/* Byte streams, and filters that stack on them. Use each from one thread at a time. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/model/catalog.h"

typedef struct MhSink MhSink;
struct MhSink {
    gboolean (*write)(MhSink *self, const void *data, gsize length, GError **error);
    /* Flushes every layer and closes. What is freed without it counts as abandoned. */
    gboolean (*finish)(MhSink *self, GError **error);
    void (*free)(MhSink *self);
};

typedef struct MhSource MhSource;
struct MhSource {
    /* Returns the bytes read, -1 on error, or 0 at the end, by which time every layer has made its checks. */
    gssize (*read)(MhSource *self, void *buffer, gsize size, GError **error);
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

/* Cancelling ends a wait for the other end. The sink borrows `fd`, which is standard output; the source takes it over.
 */
MhSink *mh_pipe_sink_new(int fd, GCancellable *cancellable);
MhSource *mh_pipe_source_new(int fd, GCancellable *cancellable);

/* Reads to the end, into `into` unless that is NULL. More than `limit` bytes are MH_ERROR_DAMAGED. */
gboolean mh_source_drain(MhSource *self, GString *into, guint64 limit, GCancellable *cancellable, GError **error);

/* Each filter below takes over the stream that it is given. */

#define MH_SHA256_HEX_LENGTH 64

typedef struct {
    char sha256[MH_SHA256_HEX_LENGTH + 1];
    guint64 size;
} MhFileSum;

/* In lower-case hex. The caller owns the result. */
char *mh_sha256(const void *data, gsize length);
/* Fills `sum` when it is finished. */
MhSink *mh_hash_sink_new(MhSink *next, MhFileSum *sum);
/* Ends with MH_ERROR_DAMAGED unless the bytes had this hash. */
MhSource *mh_hash_source_new(MhSource *next, const char *sha256);
/* Adds the bytes that pass to `*count`. */
MhSource *mh_counting_source_new(MhSource *next, guint64 *count);
/* Fills `start` with the first bytes, or all that there are, and returns a source that still has them, or NULL. */
MhSource *mh_source_peek(MhSource *next, GString *start, gsize length, GError **error);
/* Fails with MH_ERROR_DAMAGED on the first byte too many, or at an early end. */
MhSource *mh_sized_source_new(MhSource *next, guint64 size);

MhSink *mh_compress_sink_new(MhSink *next, MhCompression compression);
/* Fails with MH_ERROR_DAMAGED on data that is cut short or not in that format. */
MhSource *mh_decompress_source_new(MhSource *next, MhCompression compression);
/* ".zst", ".gz" or "" */
const char *mh_compression_suffix(MhCompression compression);

/* A program that encodes or decodes files in place of a compression. */
typedef struct {
    GStrv words;
    const char *suffix;
    GCancellable *cancellable;
} MhProgram;

/* These borrow `program`, and fail if it does. They take over `next` even if they return NULL. */
MhSink *mh_program_sink_new(MhSink *next, const MhProgram *program, GError **error);
MhSource *mh_program_source_new(MhSource *next, const MhProgram *program, GError **error);

/* A window on a source that grows until it holds a whole record. */
typedef struct {
    MhSource *source; /* borrowed */
    gsize limit;      /* a longer record is MH_ERROR_DAMAGED */
    char *buffer;
    gsize capacity;
    gsize start; /* of the bytes not consumed yet */
    gsize end;
} MhWindow;

/* Reads more, which may move the unconsumed bytes. Returns as `read` does. */
gssize mh_window_fill(MhWindow *self, GError **error);
/* Consumes a line and puts NUL for its line end. `*line` is NULL at the end; a line that has no end is damage. */
gboolean mh_window_next_line(MhWindow *self, char **line, gsize *length, GError **error);
void mh_window_clear(MhWindow *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhWindow, mh_window_clear)
