/* A radix sort, eight bytes at a time. It is stable, so entries that tie are mostly found to be in order already. */
#include "batch.h"

#define FEW 24

static inline gboolean
is_after(const MhPlace *one, const MhPlace *other)
{
    MhIndexEntry left;
    MhIndexEntry right;
    mh_entry_unpack(one->packed, &left);
    mh_entry_unpack(other->packed, &right);
    return mh_compare_keys(left.key, left.key_length, right.key, right.key_length) > 0;
}

static gboolean
is_sorted(const MhPlace *places, gsize count)
{
    for (gsize i = 1; i < count; i++)
        if (is_after(&places[i - 1], &places[i]))
            return FALSE;
    return TRUE;
}

static void
sort_few(MhPlace *places, gsize count)
{
    for (gsize i = 1; i < count; i++) {
        MhPlace moved = places[i];
        gsize at = i;
        for (; at > 0 && is_after(&places[at - 1], &moved); at--)
            places[at] = places[at - 1];
        places[at] = moved;
    }
}

static void
sort_by_byte(const MhPlace *from, MhPlace *to, gsize count, guint shift)
{
    guint32 starts[256] = { 0 };
    for (gsize i = 0; i < count; i++)
        starts[from[i].word >> shift & 0xff]++;
    for (guint32 i = 0, sum = 0; i < G_N_ELEMENTS(starts); i++) {
        sum += starts[i];
        starts[i] = sum - starts[i];
    }
    for (gsize i = 0; i < count; i++)
        to[starts[from[i].word >> shift & 0xff]++] = from[i];
}

/* Returns FALSE if no key reaches so far. */
static gboolean
sort_by_word(MhPlace *places, MhPlace *spare, gsize count, guint offset)
{
    guint64 varying = 0;
    gboolean reaches = FALSE;
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        mh_entry_unpack(places[i].packed, &entry);
        places[i].word = mh_entry_word(&entry, offset);
        varying |= places[i].word ^ places[0].word;
        reaches |= entry.key_length > offset;
    }
    MhPlace *sorted = places;
    for (guint shift = 0; shift < 64; shift += 8) {
        if ((varying >> shift & 0xff) == 0)
            continue;
        MhPlace *other = sorted == places ? spare : places;
        sort_by_byte(sorted, other, count, shift);
        sorted = other;
    }
    if (sorted != places)
        memcpy(places, sorted, count * sizeof *places);
    return reaches;
}

/* NOLINTBEGIN(misc-no-recursion): once for each eight bytes of a key */
static void
sort_from(MhPlace *places, MhPlace *spare, gsize count, guint offset)
{
    if (count <= FEW) {
        sort_few(places, count);
        return;
    }
    if (is_sorted(places, count) || !sort_by_word(places, spare, count, offset))
        return;
    for (gsize first = 0, end = 1; first < count; first = end++) {
        while (end < count && places[end].word == places[first].word)
            end++;
        if (end - first > 1)
            sort_from(places + first, spare, end - first, offset + (guint)sizeof(guint64));
    }
}
/* NOLINTEND(misc-no-recursion) */

MhPlace *
mh_batch_sort(const GString *batch, gsize count)
{
    MhPlace *places = g_new(MhPlace, count);
    g_autofree MhPlace *spare = g_new(MhPlace, count);
    const guint8 *packed = (const guint8 *)batch->str;
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        places[i] = (MhPlace){ 0, packed };
        packed += mh_entry_unpack(packed, &entry);
    }
    sort_from(places, spare, count, 0);
    return places;
}
