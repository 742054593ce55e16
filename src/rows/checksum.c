#include "myhaul/rows/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "myhaul/base/bytes.h"

#define NULL_LENGTH G_MAXUINT32
/* A larger row is hashed where it lies, without a copy. */
#define LARGEST_COPIED_ROW ((gsize)64 * 1024)

static guint32
length_prefix(MhValue value)
{
    return GUINT32_TO_LE(value.data != NULL ? (guint32)value.length : NULL_LENGTH);
}

static XXH128_hash_t
hash_in_place(const MhValue *row, guint count)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    for (guint i = 0; i < count; i++) {
        guint32 prefix = length_prefix(row[i]);
        XXH3_128bits_update(&state, &prefix, sizeof prefix);
        if (row[i].length > 0)
            XXH3_128bits_update(&state, row[i].data, row[i].length);
    }
    return XXH3_128bits_digest(&state);
}

static XXH128_hash_t
hash_copy(const MhValue *row, guint count, char *copy)
{
    char *end = copy;
    for (guint i = 0; i < count; i++) {
        guint32 prefix = length_prefix(row[i]);
        memcpy(end, &prefix, sizeof prefix);
        end = mh_copy_short(end + sizeof prefix, row[i].data, row[i].length);
    }
    return XXH3_128bits(copy, (gsize)(end - copy));
}

void
mh_checksum_add(MhChecksum *self, const MhValue *row, guint count, GString *scratch)
{
    gsize size = 0;
    for (guint i = 0; i < count; i++)
        size += row[i].length;
    XXH128_hash_t hash = size > LARGEST_COPIED_ROW
                             ? hash_in_place(row, count)
                             : hash_copy(row, count, mh_string_reserve(scratch, size + count * sizeof(guint32)));
    mh_checksum_merge(
        self, &(MhChecksum){ .rows = 1, .largest_row = size, .digest = { .high = hash.high64, .low = hash.low64 } });
}
