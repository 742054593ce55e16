/* What an index holds for a row: a record, and a key to sort it by. */
#pragma once

#include "format.h"

/* A record without its header, which depends on its place in a page. */
typedef struct {
    const guint8 *start;
    guint extra; /* the bytes of lengths and NULLs, before its values */
    guint size;  /* with those */
} MhRecord;

#define LONGEST_KEY 49152

/* A record, with bytes that compare as it does. */
typedef struct {
    MhRecord record;
    const guint8 *key;
    guint key_length;
    guint unique_length; /* so many bytes of the key may begin no other; 0 if any may */
} MhIndexEntry;

static inline guint64
mh_key_word(const guint8 *bytes)
{
    guint64 word = 0;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_BE(word);
}

/* Most keys differ within their first words, where a call costs more than the comparison. */
static inline int
mh_compare_keys(const guint8 *one, gsize one_length, const guint8 *other, gsize other_length)
{
    gsize length = MIN(one_length, other_length);
    for (gsize at = 0; length >= sizeof(guint64) && at < MIN(length, 2 * sizeof(guint64)); at += sizeof(guint64)) {
        gsize start = MIN(at, length - sizeof(guint64));
        if (mh_key_word(one + start) != mh_key_word(other + start))
            return mh_key_word(one + start) < mh_key_word(other + start) ? -1 : 1;
    }
    int order = memcmp(one, other, length);
    return order != 0 ? order : (one_length > other_length) - (one_length < other_length);
}
