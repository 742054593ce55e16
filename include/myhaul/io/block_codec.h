/* Compresses blocks in memory, each by itself, for a format that keeps their sizes. Use from one thread at a time. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/model/catalog.h"

typedef struct MhBlockCodec MhBlockCodec;

MhBlockCodec *mh_block_codec_new(MhCompression compression);
/* Points `*block` at its compressed form, which may lie in `buffer`. With `is_dense`, a sample first decides whether
 * the block is worth the time. */
gboolean mh_block_compress(MhBlockCodec *self, MhValue *block, gboolean is_dense, GString *buffer, GError **error);
/* Fails with MH_ERROR_DAMAGED unless the block gives exactly `size` bytes. */
gboolean mh_block_decompress(MhBlockCodec *self, MhValue block, char *out, gsize size, GError **error);
void mh_block_codec_free(MhBlockCodec *self);
