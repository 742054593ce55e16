/* The Zstandard codec. */
#include <zstd.h>

#include "codec.h"

/* On rows, level 3 is 2% smaller at half the speed, and higher ones cost several times the CPU for a few percent. */
#define LEVEL 2
/* This one takes a third less time. Text grows by 3% to 6% with it, but hex digits and random bytes hardly do. So a
 * file's first frame is compressed at both, and the rest at this level if that was at most 1/64 larger. */
#define QUICK_LEVEL 1
#define QUICK_LEVEL_TOLERANCE 64
/* Rows of numbers and dates are 1% smaller without shorter matches than this, and others 2% larger. It is tried too. */
#define LONG_MATCH 7
#define FIRST_FRAME_SIZE ((gsize)512 * 1024)
/* A frame that is compressed in one call takes less time than a stream, whose window wraps around. */
#define FRAME_LOG 21
#define FRAME_SIZE ((gsize)1 << FRAME_LOG)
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

typedef struct {
    ZSTD_CCtx *context;
    GString *text;
    GString *frame; /* the latest; empty before the first */
    gsize delivered;
} Compressor;

static gpointer
compress_start(void)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context == NULL)
        return NULL;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, FRAME_LOG);
    /* For those who rescue a file with the zstd program. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const Compressor self = { .context = context, .text = g_string_new(NULL), .frame = g_string_new(NULL) };
    return g_memdup2(&self, sizeof self);
}

static gboolean
compress_text(Compressor *self, GError **error)
{
    g_string_set_size(self->frame, ZSTD_compressBound(self->text->len));
    size_t size = ZSTD_compress2(self->context, self->frame->str, self->frame->len, self->text->str, self->text->len);
    if (ZSTD_isError(size))
        return mh_fail(error, MH_ERROR_FAILED, "zstd: %s", ZSTD_getErrorName(size));
    g_string_truncate(self->frame, size);
    return TRUE;
}

/* `shortest_match` is 0 for that of the level. */
static void
set_level(const Compressor *self, int level, int shortest_match)
{
    ZSTD_CCtx_setParameter(self->context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(self->context, ZSTD_c_minMatch, shortest_match);
}

static gboolean
try_level(Compressor *self, int level, int shortest_match, gsize *size, GError **error)
{
    set_level(self, level, shortest_match);
    gboolean is_done = compress_text(self, error);
    *size = self->frame->len;
    return is_done;
}

/* It goes by sizes alone, since backups share the files whose bytes are the same. */
static gboolean
compress_text_and_choose_level(Compressor *self, GError **error)
{
    gsize quick = 0;
    gsize usual = 0;
    gsize with_long_matches = 0;
    if (!try_level(self, QUICK_LEVEL, 0, &quick, error))
        return FALSE;
    if (!try_level(self, LEVEL, 0, &usual, error))
        return FALSE;
    if (quick <= usual + usual / QUICK_LEVEL_TOLERANCE) {
        set_level(self, QUICK_LEVEL, 0);
        return TRUE;
    }
    if (!try_level(self, LEVEL, LONG_MATCH, &with_long_matches, error))
        return FALSE;
    set_level(self, LEVEL, with_long_matches < usual ? LONG_MATCH : 0);
    return TRUE;
}

static gboolean
make_frame(Compressor *self, GError **error)
{
    gboolean is_trial = self->frame->len == 0 && self->text->len == FIRST_FRAME_SIZE;
    if (!(is_trial ? compress_text_and_choose_level : compress_text)(self, error))
        return FALSE;
    g_string_truncate(self->text, 0);
    self->delivered = 0;
    return TRUE;
}

static gboolean
compress_step(gpointer state, MhCodecBuffers *buffers, gboolean last, gboolean *at_boundary, GError **error)
{
    Compressor *self = state;
    ZSTD_inBuffer in = { .src = buffers->in, .size = buffers->in_left };
    if (self->delivered == self->frame->len) {
        gsize full = self->frame->len == 0 ? FIRST_FRAME_SIZE : FRAME_SIZE;
        in.pos = MIN(in.size, full - self->text->len);
        g_string_append_len(self->text, in.src, (gssize)in.pos);
        gboolean is_due = self->text->len == full || (last && (self->text->len > 0 || self->frame->len == 0));
        if (is_due && !make_frame(self, error))
            return FALSE;
    }
    ZSTD_outBuffer out = { .pos = MIN(buffers->out_left, self->frame->len - self->delivered) };
    memcpy(buffers->out, self->frame->str + self->delivered, out.pos);
    self->delivered += out.pos;
    advance(buffers, &in, &out);
    *at_boundary = last && buffers->in_left == 0 && self->text->len == 0 && self->delivered == self->frame->len;
    return TRUE;
}

static void
compress_stop(gpointer state)
{
    Compressor *self = state;
    ZSTD_freeCCtx(self->context);
    g_string_free(self->text, TRUE);
    g_string_free(self->frame, TRUE);
    g_free(self);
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
    return g_memdup2(&(Decompressor){ .context = context }, sizeof(Decompressor));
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
    ZSTD_inBuffer in = { .src = buffers->in, .size = buffers->in_left };
    ZSTD_outBuffer out = { .dst = buffers->out, .size = buffers->out_left };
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

const MhCodec mh_zstd_compressor = { .start = compress_start, .step = compress_step, .stop = compress_stop };
const MhCodec mh_zstd_decompressor = { .start = decompress_start, .step = decompress_step, .stop = decompress_stop };
