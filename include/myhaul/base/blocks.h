/* Sixteen bytes at a time, in whatever vector registers the processor has. Most values are so short that the end of a
 * loop over their bytes, which cannot be predicted, costs more than its work. */
#pragma once

#include <glib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef guint8 MhBlock __attribute__((vector_size(16)));
typedef guint32 MhBlockQuarters __attribute__((vector_size(16)));
typedef guint64 MhBlockHalves __attribute__((vector_size(16)));

static inline MhBlock
mh_block_load(const char *data)
{
    MhBlock block;
    memcpy(&block, data, sizeof block);
    return block;
}

static inline guint32
mh_quarter_load(const char *data)
{
    guint32 quarter = 0;
    memcpy(&quarter, data, sizeof quarter);
    return quarter;
}

/* Each of 1 to 16 bytes once or more often, and no other. */
static inline MhBlock
mh_block_gather(const char *data, gsize length)
{
    if (length < 4) {
        guint32 bytes =
            (guint8)data[0] * 0x01010000U | (guint32)(guint8)data[length / 2] << 8 | (guint8)data[length - 1];
        return (MhBlock)(MhBlockQuarters){ bytes, bytes, bytes, bytes };
    }
    gsize step = length >= 8 ? 4 : 0;
    return (MhBlock)(MhBlockQuarters){ mh_quarter_load(data), mh_quarter_load(data + step),
                                       mh_quarter_load(data + length - 4 - step), mh_quarter_load(data + length - 4) };
}

/* The top bit of each byte, with the first byte's as the lowest. */
static inline guint
mh_block_bits(MhBlock block)
{
#ifdef __SSE2__
    return (guint)_mm_movemask_epi8((__m128i)block);
#else
    guint bits = 0;
    for (guint half = 0; half < 2; half++) {
        guint64 tops = GUINT64_FROM_LE(((MhBlockHalves)block)[half]) & 0x8080808080808080;
        bits |= (guint)(tops * 0x0002040810204081 >> 56) << 8 * half;
    }
    return bits;
#endif
}
