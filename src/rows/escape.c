#include "myhaul/rows/escape.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

char *
mh_escape_portable(char *out, const char *in, gsize length, const MhEscapes *escapes)
{
    for (gsize i = 0; i < length; i++) {
        char byte = in[i];
        char letter = escapes->letters[(guchar)byte];
        if (G_UNLIKELY(letter != '\0')) {
            *out++ = escapes->prefix;
            byte = letter;
        }
        *out++ = byte;
    }
    return out;
}

#ifdef __SSE2__

#define VECTOR_SIZE 16

/* A bit for each byte that needs escaping. */
static inline guint
find_specials(__m128i block, const __m128i specials[MH_MOST_SPECIALS])
{
    __m128i found = _mm_cmpeq_epi8(block, specials[0]);
#pragma GCC unroll 8
    for (int i = 1; i < MH_MOST_SPECIALS; i++)
        found = _mm_or_si128(found, _mm_cmpeq_epi8(block, specials[i]));
    return (guint)_mm_movemask_epi8(found);
}

char *
mh_escape(char *out, const char *in, gsize length, const MhEscapes *escapes)
{
    if (length < VECTOR_SIZE)
        return mh_escape_portable(out, in, length, escapes);

    __m128i specials[MH_MOST_SPECIALS];
#pragma GCC unroll 8
    for (int i = 0; i < MH_MOST_SPECIALS; i++)
        specials[i] = _mm_set1_epi8(escapes->specials[i]);

    const char *end = in + length;
    while (end - in >= VECTOR_SIZE) {
        __m128i block = _mm_loadu_si128((const __m128i *)in);
        _mm_storeu_si128((__m128i *)out, block);
        guint found = find_specials(block, specials);
        int plain = found == 0 ? VECTOR_SIZE : __builtin_ctz(found);
        in += plain;
        out += plain;
        if (found != 0) {
            *out++ = escapes->prefix;
            *out++ = escapes->letters[(guchar)*in++];
        }
    }

    /* The last block overlaps what is done. If all of it is plain, the overlap is written again as it is. */
    gsize left = (gsize)(end - in);
    __m128i last = _mm_loadu_si128((const __m128i *)(end - VECTOR_SIZE));
    if (find_specials(last, specials) != 0)
        return mh_escape_portable(out, in, left, escapes);
    _mm_storeu_si128((__m128i *)(out + left - VECTOR_SIZE), last);
    return out + left;
}

#else

char *
mh_escape(char *out, const char *in, gsize length, const MhEscapes *escapes)
{
    return mh_escape_portable(out, in, length, escapes);
}

#endif
