#include <zstd.h>

#include "codec.h"

/* Higher levels cost several times the CPU for a few percent. */
#define LEVEL 1
/* Bounds the memory that a foreign file can demand: 32 MB. */
#define LARGEST_WINDOW_LOG 25

static void
advance(MhCodecBuffers *buffers, const ZSTD_inBuffer *in, const ZSTD_outBuffer *out)
{
    if (in->pos > 0)
        buffers->in += in->pos;
    buffers->in_left -= in->pos;
    buffers->out += out->pos;
    buffers->out_left -= out->pos;
}

static gpointer
compress_start(void)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context != NULL) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
        /* For those who rescue a file with the zstd program. */
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    }
    return context;
}

static gboolean
compress_step(gpointer state, MhCodecBuffers *buffers, gboolean last, gboolean *at_boundary, GError **error)
{
    ZSTD_inBuffer in = { buffers->in, buffers->in_left, 0 };
    ZSTD_outBuffer out = { buffers->out, buffers->out_left, 0 };
    size_t pending = ZSTD_compressStream2(state, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(pending))
        return mh_fail(error, MH_ERROR_FAILED, "zstd: %s", ZSTD_getErrorName(pending));
    advance(buffers, &in, &out);
    *at_boundary = last && pending == 0;
    return TRUE;
}

static void
compress_stop(gpointer state)
{
    ZSTD_freeCCtx(state);
}

typedef struct {
    ZSTD_DCtx *context;
    gboolean in_frame;
} Decompressor;

static gpointer
decompress_start(void)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (context == NULL)
        return NULL;
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    return g_memdup2(&(Decompressor){ context, FALSE }, sizeof(Decompressor));
}

/* The library may also read the formats before 0.8, with old code that ignores the limit on the window. Their magic
 * numbers differ in the first byte. */
static gboolean
starts_current_frame(guint8 first)
{
    return first == (guint8)ZSTD_MAGICNUMBER || (first & 0xf0) == (guint8)ZSTD_MAGIC_SKIPPABLE_START;
}

static gboolean
decompress_step(gpointer state, MhCodecBuffers *buffers, G_GNUC_UNUSED gboolean last, gboolean *at_boundary,
                GError **error)
{
    Decompressor *self = state;
    if (!self->in_frame && buffers->in_left > 0 && !starts_current_frame((guint8)*buffers->in))
        return mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decompressed: zstd: Unknown frame descriptor");
    ZSTD_inBuffer in = { buffers->in, buffers->in_left, 0 };
    ZSTD_outBuffer out = { buffers->out, buffers->out_left, 0 };
    size_t pending = ZSTD_decompressStream(self->context, &out, &in);
    if (ZSTD_isError(pending))
        return mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decompressed: zstd: %s", ZSTD_getErrorName(pending));
    advance(buffers, &in, &out);
    *at_boundary = pending == 0;
    self->in_frame = !*at_boundary;
    return TRUE;
}

static void
decompress_stop(gpointer state)
{
    ZSTD_freeDCtx(((Decompressor *)state)->context);
    g_free(state);
}

const MhCodec mh_zstd_compressor = { compress_start, compress_step, compress_stop };
const MhCodec mh_zstd_decompressor = { decompress_start, decompress_step, decompress_stop };
