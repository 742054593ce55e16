#include "dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "words.h"

/* So many distinct values among the first so many promise more than a dictionary holds. */
#define TRIAL 1024
#define MOST_IN_TRIAL 900
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

/* Empties it, and returns how many bits a slot's number has. */
static guint
clear(MhDictionary *self, guint most)
{
    guint bits = mh_bit_width(most - 1) + 2;
    memset(self->slots, 0, sizeof *self->slots << bits);
    self->count = 0;
    return bits;
}

static inline gboolean
is_full(const MhDictionary *self, guint most, guint seen)
{
    return self->count == most || (self->count == MOST_IN_TRIAL && seen < TRIAL);
}

static inline guint
first_slot(guint64 key, guint bits)
{
    return (guint)((key ^ key >> 32) * GOLDEN_RATIO >> (64 - bits));
}

gboolean
mh_dictionary_of_numbers(MhDictionary *self, const guint64 *numbers, guint count, guint most, guint64 *indexes)
{
    guint bits = clear(self, most);
    for (guint i = 0; i < count; i++) {
        guint slot = first_slot(numbers[i], bits);
        while (self->slots[slot] != 0 && self->numbers[self->slots[slot] - 1] != numbers[i])
            slot = (slot + 1) & ((1U << bits) - 1);
        if (G_UNLIKELY(self->slots[slot] == 0)) {
            if (is_full(self, most, i))
                return FALSE;
            self->numbers[self->count++] = numbers[i];
            self->slots[slot] = (guint16)self->count;
        }
        indexes[i] = self->slots[slot] - 1U;
    }
    return TRUE;
}

/* With its length, the key of a string of up to 8 bytes is all of it. */
static inline guint64
key_of(MhValue string)
{
    guint64 start = mh_load_start(string.data, string.length);
    if (string.length <= 8)
        return start;
    if (string.length <= 16)
        return start * GOLDEN_RATIO + mh_load64(string.data + string.length - 8);
    return XXH3_64bits(string.data, string.length);
}

static inline gboolean
is_entry(const MhDictionary *self, guint entry, guint64 key, MhValue string)
{
    const MhValue *other = &self->strings[entry];
    if (self->numbers[entry] != key || other->length != string.length)
        return FALSE;
    if (string.length <= 8)
        return TRUE;
    /* The key and the first 8 bytes decide the last 8. */
    if (string.length <= 16)
        return mh_load64(other->data) == mh_load64(string.data);
    return memcmp(other->data, string.data, string.length) == 0;
}

gboolean
mh_dictionary_of_strings(MhDictionary *self, const char *data, const guint64 *lengths, guint count, guint most,
                         guint64 *indexes)
{
    guint bits = clear(self, most);
    for (guint i = 0; i < count; data += lengths[i++]) {
        MhValue string = { data, (gsize)lengths[i] };
        guint64 key = key_of(string);
        guint slot = first_slot(key, bits);
        while (self->slots[slot] != 0 && !is_entry(self, self->slots[slot] - 1U, key, string))
            slot = (slot + 1) & ((1U << bits) - 1);
        if (G_UNLIKELY(self->slots[slot] == 0)) {
            if (is_full(self, most, i))
                return FALSE;
            self->numbers[self->count] = key;
            self->strings[self->count++] = string;
            self->slots[slot] = (guint16)self->count;
        }
        indexes[i] = self->slots[slot] - 1U;
    }
    return TRUE;
}
