#include "myhaul/io/compress.h"

#include "codec.h"

#define BLOCK_SIZE ((gsize)256 * 1024)

static const struct {
    const char *suffix;
    const MhCodec *compressor;
    const MhCodec *decompressor;
} kinds[MH_COMPRESSIONS] = {
    [MH_COMPRESSION_ZSTD] = { .suffix = ".zst",
                              .compressor = &mh_zstd_compressor,
                              .decompressor = &mh_zstd_decompressor },
    [MH_COMPRESSION_GZIP] = { .suffix = ".gz",
                              .compressor = &mh_gzip_compressor,
                              .decompressor = &mh_gzip_decompressor },
    [MH_COMPRESSION_NONE] = { .suffix = "" },
};

const char *
mh_compression_suffix(MhCompression compression)
{
    return kinds[compression].suffix;
}

typedef struct {
    const MhCodec *codec;
    gpointer state;
    char *block;
    MhCodecBuffers buffers;
    gboolean at_boundary;
} Filter;

static Filter
filter_start(const MhCodec *codec)
{
    return (Filter){ .codec = codec, .state = codec->start(), .block = g_malloc(BLOCK_SIZE) };
}

static gboolean
filter_step(Filter *filter, gboolean last, GError **error)
{
    if (filter->state == NULL)
        return mh_fail(error, MH_ERROR_FAILED, "out of memory for compression");
    return filter->codec->step(filter->state, &filter->buffers, last, &filter->at_boundary, error);
}

static void
filter_stop(Filter *filter)
{
    if (filter->state != NULL)
        filter->codec->stop(filter->state);
    g_free(filter->block);
}

typedef struct {
    MhSink sink;
    MhSink *next;
    Filter filter;
} CompressSink;

static gboolean
compress(CompressSink *self, const void *data, gsize length, gboolean last, GError **error)
{
    Filter *filter = &self->filter;
    filter->buffers.in = data;
    filter->buffers.in_left = length;
    while (last ? !filter->at_boundary : filter->buffers.in_left > 0) {
        filter->buffers.out = filter->block;
        filter->buffers.out_left = BLOCK_SIZE;
        if (!filter_step(filter, last, error))
            return FALSE;
        gsize produced = BLOCK_SIZE - filter->buffers.out_left;
        if (produced > 0 && !self->next->write(self->next, filter->block, produced, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    return compress((CompressSink *)sink, data, length, FALSE, error);
}

static gboolean
sink_finish(MhSink *sink, GError **error)
{
    CompressSink *self = (CompressSink *)sink;
    if (!compress(self, "", 0, TRUE, error))
        return FALSE;
    return self->next->finish(self->next, error);
}

static void
sink_free(MhSink *sink)
{
    CompressSink *self = (CompressSink *)sink;
    filter_stop(&self->filter);
    mh_sink_free(self->next);
    g_free(self);
}

MhSink *
mh_compress_sink_new(MhSink *next, MhCompression compression)
{
    if (kinds[compression].compressor == NULL)
        return next;
    CompressSink *self = g_new(CompressSink, 1);
    *self = (CompressSink){ .sink = { .write = sink_write, .finish = sink_finish, .free = sink_free },
                            .next = next,
                            .filter = filter_start(kinds[compression].compressor) };
    return &self->sink;
}

typedef struct {
    MhSource source;
    MhSource *next;
    Filter filter;
    gboolean input_ended;
} DecompressSource;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    DecompressSource *self = (DecompressSource *)source;
    MhCodecBuffers *buffers = &self->filter.buffers;
    buffers->out = buffer;
    buffers->out_left = size;

    while (buffers->out_left == size) {
        if (buffers->in_left == 0 && !self->input_ended) {
            gssize length = self->next->read(self->next, self->filter.block, BLOCK_SIZE, error);
            if (length < 0)
                return -1;
            buffers->in = self->filter.block;
            buffers->in_left = (gsize)length;
            self->input_ended = length == 0;
        }
        if (self->input_ended && self->filter.at_boundary)
            return 0;
        if (!filter_step(&self->filter, self->input_ended, error))
            return -1;
        if (self->input_ended && !self->filter.at_boundary && buffers->out_left == size) {
            mh_fail(error, MH_ERROR_DAMAGED, "its compressed data is truncated");
            return -1;
        }
    }
    return (gssize)(size - buffers->out_left);
}

static void
source_free(MhSource *source)
{
    DecompressSource *self = (DecompressSource *)source;
    filter_stop(&self->filter);
    mh_source_free(self->next);
    g_free(self);
}

MhSource *
mh_decompress_source_new(MhSource *next, MhCompression compression)
{
    if (kinds[compression].decompressor == NULL)
        return next;
    DecompressSource *self = g_new(DecompressSource, 1);
    *self = (DecompressSource){ .source = { .read = source_read, .free = source_free },
                                .next = next,
                                .filter = filter_start(kinds[compression].decompressor) };
    return &self->source;
}
