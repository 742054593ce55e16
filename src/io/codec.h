/* What the compression filters need from a compression library. */
#pragma once

#include "myhaul/base/error.h"

typedef struct {
    const char *in;
    gsize in_left;
    char *out;
    gsize out_left;
} MhCodecBuffers;

typedef struct {
    /* NULL when memory is short. */
    gpointer (*start)(void);
    /* Moves bytes along. `last`: no input follows this. `*at_boundary`: all that came out makes whole frames. */
    gboolean (*step)(gpointer state, MhCodecBuffers *buffers, gboolean last, gboolean *at_boundary, GError **error);
    GDestroyNotify stop;
} MhCodec;

extern const MhCodec mh_zstd_compressor;
extern const MhCodec mh_zstd_decompressor;
extern const MhCodec mh_gzip_compressor;
extern const MhCodec mh_gzip_decompressor;
