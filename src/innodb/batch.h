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
mh_entry_pack(const MhIndexEntry *entry, GString *out)
{
    MhRecord record = entry->record;
    MhPackedEntry head = { .size = (guint16)record.size,
                           .extra = (guint16)record.extra,
                           .key_length = (guint16)(entry->key != record.start ? entry->key_length : 0),
                           .unique_length = (guint16)entry->unique_length };
    gsize length = sizeof head + head.size + head.key_length;
    char *end = mempcpy(mh_string_reserve(out, length), &head, sizeof head);
    end = mh_copy_short(end, (const char *)record.start, head.size);
    mh_string_advance(out, mh_copy_short(end, (const char *)entry->key, head.key_length));
    return length;
}

/* Eight bytes of its key, as a number that compares as they do. */
static inline guint64
mh_entry_word(const MhIndexEntry *entry, guint offset)
{
    guint64 word = 0;
    if (G_LIKELY(offset + sizeof word <= entry->key_length)) {
        memcpy(&word, entry->key + offset, sizeof word);
        return GUINT64_FROM_BE(word);
    }
    for (guint i = offset; i < entry->key_length; i++)
        word |= (guint64)entry->key[i] << (56 - 8 * (i - offset));
    return word;
}

typedef struct {
    guint64 word;
    const guint8 *packed;
} MhSortItem;

/* The memory that sorting takes for each entry. */
#define SORT_BYTES_PER_ENTRY (2 * sizeof(MhSortItem))

/* Returns where each of the `count` entries lies, in the order of their keys. */
MhSortItem *mh_batch_sort(const GString *batch, gsize count);
