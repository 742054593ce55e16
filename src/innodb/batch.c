/* A radix sort, eight bytes at a time. It is stable, so entries that tie are mostly found to be in order already. */
#include "batch.h"

#define INSERTION_SORT_LIMIT 24

void
mh_entry_batch_grow(MhEntryBatch *self, gsize more)
{
    self->capacity = MAX(2 * self->capacity, self->length + more);
    self->data = g_realloc(self->data, self->capacity);
}

void
mh_entry_batch_clear(MhEntryBatch *self)
{
    g_free(self->data);
    *self = (MhEntryBatch){ 0 };
}

static inline gboolean
is_after(const MhSortItem *one, const MhSortItem *other)
{
    MhIndexEntry left;
    MhIndexEntry right;
    mh_entry_unpack(one->packed, &left);
    mh_entry_unpack(other->packed, &right);
    return mh_compare_keys(left.key, left.key_length, right.key, right.key_length) > 0;
}

static gboolean
is_sorted(const MhSortItem *items, gsize count)
{
    for (gsize i = 1; i < count; i++)
        if (is_after(&items[i - 1], &items[i]))
            return FALSE;
    return TRUE;
}

static void
insertion_sort(MhSortItem *items, gsize count)
{
    for (gsize i = 1; i < count; i++) {
        MhSortItem moved = items[i];
        gsize at = i;
        for (; at > 0 && is_after(&items[at - 1], &moved); at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void
sort_by_byte(const MhSortItem *from, MhSortItem *to, gsize count, guint shift)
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
sort_by_word(MhSortItem *items, MhSortItem *spare, gsize count, guint offset)
{
    guint64 varying = 0;
    gboolean reaches = FALSE;
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        mh_entry_unpack(items[i].packed, &entry);
        items[i].word = mh_entry_word(&entry, offset);
        varying |= items[i].word ^ items[0].word;
        reaches |= entry.key_length > offset;
    }
    MhSortItem *sorted = items;
    for (guint shift = 0; shift < 64; shift += 8) {
        if ((varying >> shift & 0xff) == 0)
            continue;
        MhSortItem *other = sorted == items ? spare : items;
        sort_by_byte(sorted, other, count, shift);
        sorted = other;
    }
    if (sorted != items)
        memcpy(items, sorted, count * sizeof *items);
    return reaches;
}

/* NOLINTBEGIN(misc-no-recursion): once for each eight bytes of a key */
static void
sort_from(MhSortItem *items, MhSortItem *spare, gsize count, guint offset)
{
    if (count <= INSERTION_SORT_LIMIT) {
        insertion_sort(items, count);
        return;
    }
    if (is_sorted(items, count) || !sort_by_word(items, spare, count, offset))
        return;
    for (gsize first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].word == items[first].word)
            end++;
        if (end - first > 1)
            sort_from(items + first, spare, end - first, offset + (guint)sizeof(guint64));
    }
}
/* NOLINTEND(misc-no-recursion) */

MhSortItem *
mh_entry_batch_sort(const MhEntryBatch *self)
{
    gsize count = self->count;
    MhSortItem *items = g_new(MhSortItem, count);
    g_autofree MhSortItem *spare = g_new(MhSortItem, count);
    const guint8 *packed = self->data;
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        items[i] = (MhSortItem){ .packed = packed };
        packed += mh_entry_unpack(packed, &entry);
    }
    sort_from(items, spare, count, 0);
    return items;
}
