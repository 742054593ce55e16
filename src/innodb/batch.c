/* A radix sort, eight bytes at a time. It is stable, so entries that tie are mostly found to be in order already. */
#include "batch.h"

#define INSERTION_SORT_LIMIT 32
/* In bits. */
#define NARROWEST_DIGIT 6U
#define WIDEST_DIGIT 11U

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

static void
insertion_sort(MhSortItem *items, gsize count)
{
    for (gsize i = 1; i < count; i++) {
        MhSortItem moved = items[i];
        gsize at = i;
        for (; at > 0 && items[at - 1].word > moved.word; at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

/* Its counters stay out of the frames of the recursion. */
__attribute__((noinline)) static void
sort_by_digit(const MhSortItem *from, MhSortItem *to, gsize count, guint shift, guint width)
{
    guint32 starts[1U << WIDEST_DIGIT];
    guint32 mask = (1U << width) - 1;
    memset(starts, 0, sizeof *starts << width);
    for (gsize i = 0; i < count; i++)
        starts[from[i].word >> shift & mask]++;
    for (guint32 i = 0, sum = 0; i <= mask; i++) {
        sum += starts[i];
        starts[i] = sum - starts[i];
    }
    for (gsize i = 0; i < count; i++)
        to[starts[from[i].word >> shift & mask]++] = from[i];
}

/* The low bytes of the words that are in order already, as those of a primary key behind a short column are. */
static guint64
find_sorted_bits(const MhSortItem *items, gsize count, guint64 varying)
{
    for (guint64 bits = G_MAXUINT64; (bits & varying) != 0; bits >>= 8) {
        gsize i = 1;
        while (i < count && (items[i - 1].word & bits) <= (items[i].word & bits))
            i++;
        if (i == count)
            return bits;
    }
    return 0;
}

static void
sort_by_words(MhSortItem *items, MhSortItem *spare, gsize count)
{
    guint64 varying = 0;
    for (gsize i = 0; i < count; i++)
        varying |= items[i].word ^ items[0].word;
    varying &= ~find_sorted_bits(items, count, varying);
    guint width = CLAMP(g_bit_storage(count) - 1, NARROWEST_DIGIT, WIDEST_DIGIT);
    MhSortItem *sorted = items;
    while (varying != 0) {
        guint shift = (guint)__builtin_ctzll(varying);
        guint64 digit = varying >> shift & ((1U << width) - 1);
        MhSortItem *other = sorted == items ? spare : items;
        sort_by_digit(sorted, other, count, shift, g_bit_storage(digit));
        sorted = other;
        varying ^= digit << shift;
    }
    if (sorted != items)
        memcpy(items, sorted, count * sizeof *items);
}

/* Returns FALSE if no key reaches so far. */
static gboolean
load_words(MhSortItem *items, gsize count, guint offset)
{
    gboolean reaches = FALSE;
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        if (i + PREFETCHED_ITEMS < count)
            mh_sort_item_prefetch(&items[i + PREFETCHED_ITEMS]);
        mh_entry_unpack(items[i].packed, &entry);
        items[i].word = mh_entry_word(&entry, offset);
        reaches |= entry.key_length > offset;
    }
    return reaches;
}

/* The items hold their words at `offset`, and are equal before it.
 * NOLINTBEGIN(misc-no-recursion): once for each eight bytes of a key */
static void
sort_from(MhSortItem *items, MhSortItem *spare, gsize count, guint offset)
{
    if (count <= INSERTION_SORT_LIMIT)
        insertion_sort(items, count);
    else
        sort_by_words(items, spare, count);
    offset += (guint)sizeof items->word;
    for (gsize first = 0, end = 1, fetched = 1; first < count; first = end++) {
        while (end < count && items[end].word == items[first].word)
            end++;
        /* The entries that tie lie anywhere, and a few at a time would each wait for the memory. */
        for (fetched = MAX(fetched, end); fetched < MIN(end + PREFETCHED_ITEMS, count); fetched++)
            if (items[fetched].word == items[fetched - 1].word ||
                items[fetched].word == items[MIN(fetched + 1, count - 1)].word)
                mh_sort_item_prefetch(&items[fetched]);
        if (end - first > 1 && load_words(items + first, end - first, offset))
            sort_from(items + first, spare, end - first, offset);
    }
}
/* NOLINTEND(misc-no-recursion) */

void
mh_entry_batch_sort(const MhEntryBatch *self, MhSortItem *items)
{
    const guint8 *packed = self->data;
    for (gsize i = 0; i < self->count; i++) {
        MhIndexEntry entry;
        items[i].packed = packed;
        packed += mh_entry_unpack(packed, &entry);
        items[i].word = mh_entry_word(&entry, 0);
    }
    sort_from(items, items + self->count, self->count, 0);
}
