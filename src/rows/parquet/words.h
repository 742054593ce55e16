/* Little-endian numbers at any address. */
#pragma once

#include <glib.h>
#include <string.h>

/* A buffer that is read or written a word at a time has this many bytes to spare at its end. */
#define MH_PARQUET_SLACK 16

/* For what the compiler finds too large to inline, though a call costs as much as the work. */
#define MH_ALWAYS_INLINE static inline __attribute__((always_inline))

static inline guint32
mh_load32(const char *in)
{
    guint32 word = 0;
    memcpy(&word, in, sizeof word);
    return GUINT32_FROM_LE(word);
}

static inline guint64
mh_load64(const char *in)
{
    guint64 word = 0;
    memcpy(&word, in, sizeof word);
    return GUINT64_FROM_LE(word);
}

static inline void
mh_store32(char *out, guint32 word)
{
    word = GUINT32_TO_LE(word);
    memcpy(out, &word, sizeof word);
}

static inline void
mh_store64(char *out, guint64 word)
{
    word = GUINT64_TO_LE(word);
    memcpy(out, &word, sizeof word);
}

/* The first bytes of a string, at most 8, and zeros after them. It reads 8 bytes. */
static inline guint64
mh_load_start(const char *in, gsize length)
{
    return mh_load64(in) & (length < 8 ? ((guint64)1 << 8 * length) - 1 : G_MAXUINT64);
}

static inline guint
mh_bit_width(guint64 value)
{
    return value > 0 ? 64 - (guint)__builtin_clzll(value) : 0;
}
