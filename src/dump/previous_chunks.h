/* Where the previous backup cut a table. Cutting there again gives the same files for the same rows. */
#pragma once

#include "myhaul/model/chunk.h"

/* One of its chunks, or a few tiny ones together. */
typedef struct {
    GStrv lower; /* borrowed; only a guess, since the key's order may have changed */
    guint64 rows;
    guint64 bytes;
} MhPreviousChunk;

/* MhPreviousChunk, in key order. It is empty unless the table had chunks in `by_table`, under the same key. */
GArray *mh_previous_chunks_find(GHashTable *by_table, const MhObject *table, guint64 chunk_size);
MhPreviousChunk mh_previous_chunks_sum(const MhPreviousChunk *previous, guint count);
