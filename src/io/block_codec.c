#include "myhaul/io/block_codec.h"

#include <zstd.h>

#include "myhaul/io/compress.h"

/* On columns, level 2 is no smaller. */
#define LEVEL 1
#define SAMPLE_SIZE ((gsize)2048)
#define LEAST_SAVING_PERCENT 5

struct MhBlockCodec {
    MhCompression compression;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

MhBlockCodec *
mh_block_codec_new(MhCompression compression)
{
    return g_memdup2(&(MhBlockCodec){ .compression = compression }, sizeof(MhBlockCodec));
}

void
mh_block_codec_free(MhBlockCodec *self)
{
    ZSTD_freeCCtx(self->compressor);
    ZSTD_freeDCtx(self->decompressor);
    g_free(self);
}

static gboolean
make_frame(MhBlockCodec *self, MhValue block, int level, GString *out, GError **error)
{
    if (self->compressor == NULL)
        self->compressor = ZSTD_createCCtx();
    if (self->compressor == NULL)
        return mh_fail(error, MH_ERROR_FAILED, "out of memory for compression");
    g_string_set_size(out, ZSTD_compressBound(block.length));
    size_t size = ZSTD_compressCCtx(self->compressor, out->str, out->len, block.data, block.length, level);
    if (ZSTD_isError(size))
        return mh_fail(error, MH_ERROR_FAILED, "zstd: %s", ZSTD_getErrorName(size));
    g_string_truncate(out, size);
    return TRUE;
}

static gboolean
compress_zstd(MhBlockCodec *self, MhValue block, gboolean is_dense, GString *out, GError **error)
{
    if (!is_dense || block.length < 4 * SAMPLE_SIZE)
        return make_frame(self, block, LEVEL, out, error);
    if (!make_frame(self, (MhValue){ block.data + block.length / 2, SAMPLE_SIZE }, LEVEL, out, error))
        return FALSE;
    /* The lowest level does little more than copy. */
    gboolean pays = out->len <= SAMPLE_SIZE * (100 - LEAST_SAVING_PERCENT) / 100;
    return make_frame(self, block, pays ? LEVEL : ZSTD_minCLevel(), out, error);
}

static gboolean
compress_as_stream(const MhBlockCodec *self, MhValue block, GString *out, GError **error)
{
    g_autoptr(MhSink) sink = mh_compress_sink_new(mh_memory_sink_new(g_string_truncate(out, 0)), self->compression);
    if (!sink->write(sink, block.data, block.length, error))
        return FALSE;
    return sink->finish(sink, error);
}

gboolean
mh_block_compress(MhBlockCodec *self, MhValue *block, gboolean is_dense, GString *buffer, GError **error)
{
    if (self->compression == MH_COMPRESSION_NONE)
        return TRUE;
    gboolean is_done = self->compression == MH_COMPRESSION_ZSTD ? compress_zstd(self, *block, is_dense, buffer, error)
                                                                : compress_as_stream(self, *block, buffer, error);
    *block = (MhValue){ buffer->str, buffer->len };
    return is_done;
}

static gboolean
fail_for_size(GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "a compressed block has another size than was recorded");
}

static gboolean
decompress_zstd(MhBlockCodec *self, MhValue block, char *out, gsize size, GError **error)
{
    /* One frame of today's format, so that the library's code for those before 0.8 is never reached. */
    const guint32 magic = GUINT32_TO_LE(ZSTD_MAGICNUMBER);
    if (block.length < sizeof magic || memcmp(block.data, &magic, sizeof magic) != 0 ||
        ZSTD_findFrameCompressedSize(block.data, block.length) != block.length)
        return mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decompressed: a block is not one frame of zstd");
    if (self->decompressor == NULL)
        self->decompressor = ZSTD_createDCtx();
    if (self->decompressor == NULL)
        return mh_fail(error, MH_ERROR_FAILED, "out of memory for compression");
    size_t made = ZSTD_decompressDCtx(self->decompressor, out, size, block.data, block.length);
    if (ZSTD_isError(made))
        return mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decompressed: zstd: %s", ZSTD_getErrorName(made));
    return made == size || fail_for_size(error);
}

gboolean
mh_block_decompress(MhBlockCodec *self, MhValue block, char *out, gsize size, GError **error)
{
    if (self->compression == MH_COMPRESSION_ZSTD)
        return decompress_zstd(self, block, out, size, error);
    g_autoptr(MhSource) source =
        mh_decompress_source_new(mh_memory_source_new(block.data, block.length), self->compression);
    for (gsize done = 0;;) {
        char extra = 0;
        gssize length =
            done < size ? source->read(source, out + done, size - done, error) : source->read(source, &extra, 1, error);
        if (length < 0)
            return FALSE;
        done += (gsize)length;
        if (length == 0 || done > size)
            return done == size || fail_for_size(error);
    }
}
