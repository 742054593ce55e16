/* Entries in memory, packed one after another. Use it from one thread at a time. */
#pragma once

#include "entry.h"
#include "myhaul/base/bytes.h"

/* Followed by the record, and by the key unless that is the record itself. */
typedef struct {
    guint16 size;
    guint16 extra;
    guint16 key_length;
    guint16 unique_length;
} MhPackedEntry;

#define LARGEST_PACKED_ENTRY (sizeof(MhPackedEntry) + LARGEST_RECORD + LONGEST_KEY)

/* Returns its length. */
static inline gsize
mh_entry_unpack(const guint8 *packed, MhIndexEntry *entry)
{
    MhPackedEntry head;
    memcpy(&head, packed, sizeof head);
    const guint8 *record = packed + sizeof head;
    *entry = (MhIndexEntry){ .record = { .start = record, .extra = head.extra, .size = head.size },
                             .key = head.key_length > 0 ? record + head.size : record,
                             .key_length = head.key_length > 0 ? head.key_length : head.size,
                             .unique_length = head.unique_length };
    return sizeof head + head.size + head.key_length;
}

static inline gsize
mh_packed_length(const guint8 *packed)
{
    MhPackedEntry head;
    memcpy(&head, packed, sizeof head);
    return sizeof head + head.size + head.key_length;
}

/* Returns its length. */
static inline gsize
mh_entry_pack(const MhIndexEntry *entry, guint8 *out)
{
    MhRecord record = entry->record;
    gboolean is_own_key = entry->key == record.start && entry->key_length == record.size;
    MhPackedEntry head = { .size = (guint16)record.size,
                           .extra = (guint16)record.extra,
                           .key_length = (guint16)(is_own_key ? 0 : entry->key_length),
                           .unique_length = (guint16)entry->unique_length };
    memcpy(out, &head, sizeof head);
    char *end = mh_copy_short((char *)out + sizeof head, (const char *)record.start, head.size);
    mh_copy_short(end, (const char *)entry->key, head.key_length);
    return sizeof head + head.size + head.key_length;
}

/* So many bytes after a packed entry can be read, so that a word of its key takes one load. */
#define KEY_SLACK sizeof(guint64)

/* Eight bytes of the key of a packed entry, as a number that compares as they do. */
static inline guint64
mh_entry_word(const MhIndexEntry *entry, guint offset)
{
    guint start = MIN(offset, entry->key_length);
    guint length = MIN(entry->key_length - start, (guint)sizeof(guint64));
    /* In two steps, since a shift by 64 is undefined. */
    return mh_key_word(entry->key + start) & ~(G_MAXUINT64 >> 4 * length >> 4 * length);
}

/* All zeros is an empty one. */
typedef struct {
    guint8 *data;
    gsize length;
    gsize capacity;
    gsize count;
} MhEntryBatch;

void mh_entry_batch_grow(MhEntryBatch *self, gsize more);
void mh_entry_batch_clear(MhEntryBatch *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhEntryBatch, mh_entry_batch_clear)

/* Returns the entry's length. */
static inline gsize
mh_entry_batch_add(MhEntryBatch *self, const MhIndexEntry *entry)
{
    gsize most = sizeof(MhPackedEntry) + entry->record.size + entry->key_length + KEY_SLACK;
    if (G_UNLIKELY(self->data == NULL || self->capacity - self->length < most))
        mh_entry_batch_grow(self, most);
    gsize length = mh_entry_pack(entry, self->data + self->length);
    self->length += length;
    self->count++;
    return length;
}

typedef struct {
    guint64 word;
    const guint8 *packed;
} MhSortItem;

#define PREFETCHED_ITEMS 32

/* Most entries are short, but many cross into a second cache line. */
static inline void
mh_sort_item_prefetch(const MhSortItem *item)
{
    __builtin_prefetch(item->packed);
    __builtin_prefetch(item->packed + sizeof(MhPackedEntry) + KEY_SLACK);
}

/* The memory that sorting takes for each entry. */
#define SORT_BYTES_PER_ENTRY (2 * sizeof(MhSortItem))

/* `items` has SORT_BYTES_PER_ENTRY for each entry. It then begins with where those lie, in the order of their keys. */
void mh_entry_batch_sort(const MhEntryBatch *self, MhSortItem *items);
