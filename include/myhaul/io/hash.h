/* SHA-256, of bytes in memory or of those that pass a filter. */
#pragma once

#include "myhaul/io/stream.h"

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
