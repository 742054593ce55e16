/* The gzip codec, over zlib. */
#define ZLIB_CONST
#include <zlib.h>

#include "codec.h"

#define LEVEL 1
/* The largest window, plus the flag that asks for a gzip wrapper. */
#define GZIP_WINDOW_BITS (15 + 16)
#define MEMORY_LEVEL 8

static int
run(int (*function)(z_streamp, int), z_stream *stream, MhCodecBuffers *buffers, int flush)
{
    stream->next_in = (const Bytef *)buffers->in;
    stream->avail_in = (uInt)MIN(buffers->in_left, G_MAXINT);
    stream->next_out = (Bytef *)buffers->out;
    stream->avail_out = (uInt)MIN(buffers->out_left, G_MAXINT);
    uInt offered = stream->avail_in;
    int status = function(stream, flush);
    buffers->in_left -= offered - stream->avail_in;
    buffers->in = (const char *)stream->next_in;
    buffers->out_left -= (gsize)((char *)stream->next_out - buffers->out);
    buffers->out = (char *)stream->next_out;
    /* Z_BUF_ERROR says only that nothing moved. */
    return status == Z_BUF_ERROR ? Z_OK : status;
}

static gpointer
compress_start(void)
{
    g_autofree z_stream *stream = g_new0(z_stream, 1);
    int status = deflateInit2(stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    return status == Z_OK ? g_steal_pointer(&stream) : NULL;
}

static gboolean
compress_step(gpointer state, MhCodecBuffers *buffers, gboolean last, gboolean *at_boundary, GError **error)
{
    int status = run(deflate, state, buffers, last ? Z_FINISH : Z_NO_FLUSH);
    *at_boundary = status == Z_STREAM_END;
    return status == Z_OK || *at_boundary || mh_fail(error, MH_ERROR_FAILED, "zlib: %s", zError(status));
}

static void
compress_stop(gpointer state)
{
    deflateEnd(state);
    g_free(state);
}

static gpointer
decompress_start(void)
{
    g_autofree z_stream *stream = g_new0(z_stream, 1);
    return inflateInit2(stream, GZIP_WINDOW_BITS) == Z_OK ? g_steal_pointer(&stream) : NULL;
}

static gboolean
decompress_step(gpointer state, MhCodecBuffers *buffers, G_GNUC_UNUSED gboolean last, gboolean *at_boundary,
                GError **error)
{
    int status = run(inflate, state, buffers, Z_NO_FLUSH);
    *at_boundary = status == Z_STREAM_END;
    if (*at_boundary)
        status = inflateReset(state); /* a file may hold several members */
    return status == Z_OK || mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decompressed: gzip: %s", zError(status));
}

static void
decompress_stop(gpointer state)
{
    inflateEnd(state);
    g_free(state);
}

const MhCodec mh_gzip_compressor = { .start = compress_start, .step = compress_step, .stop = compress_stop };
const MhCodec mh_gzip_decompressor = { .start = decompress_start, .step = decompress_step, .stop = decompress_stop };
