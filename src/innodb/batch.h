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
    MhPackedEntry head = { .size = (guint16)record.size,
                           .extra = (guint16)record.extra,
                           .key_length = (guint16)(entry->key != record.start ? entry->key_length : 0),
                           .unique_length = (guint16)entry->unique_length };
    char *end = mempcpy(out, &head, sizeof head);
    end = mh_copy_short(end, (const char *)record.start, head.size);
    mh_copy_short(end, (const char *)entry->key, head.key_length);
    return sizeof head + head.size + head.key_length;
}

/* So many bytes after a packed entry can be read, so that a word of its key takes one load. */
#define KEY_SLACK sizeof(guint64)

/* Eight bytes of the key of a packed entry, as a number that compares as they do. */
static inline guint64
mh_entry_word(const MhIndexEntry *entry, guint offset)
{
    guint64 word = 0;
    guint start = MIN(offset, entry->key_length);
    guint length = MIN(entry->key_length - start, (guint)sizeof word);
    memcpy(&word, entry->key + start, sizeof word);
    /* In two steps, since a shift by 64 is undefined. */
    return GUINT64_FROM_BE(word) & ~(G_MAXUINT64 >> 4 * length >> 4 * length);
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
    if (G_UNLIKELY(self->capacity - self->length < most))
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

/* The memory that sorting takes for each entry. */
#define SORT_BYTES_PER_ENTRY (2 * sizeof(MhSortItem))

/* Returns where each entry lies, in the order of their keys. */
MhSortItem *mh_entry_batch_sort(const MhEntryBatch *self);
