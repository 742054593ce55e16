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

static inline int
mh_compare_keys(const guint8 *one, gsize one_length, const guint8 *other, gsize other_length)
{
    int order = memcmp(one, other, MIN(one_length, other_length));
    return order != 0 ? order : (one_length > other_length) - (one_length < other_length);
}
