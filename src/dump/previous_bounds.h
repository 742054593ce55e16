/* Where the dump before this one cut a table. Cutting there again gives the same files for the same rows. */
#pragma once

#include "myhaul/model/chunk.h"

/* An earlier chunk, or a few tiny ones. */
typedef struct {
    GStrv lower; /* borrowed; only a guess, since the key's order may have changed */
    guint64 rows;
    guint64 bytes;
} MhStretch;

/* MhStretch, in key order. It is empty unless the table had chunks in `previous_chunks`, under the same key. */
GArray *mh_previous_bounds_find(GHashTable *previous_chunks, const MhObject *table, guint64 chunk_size);
MhStretch mh_stretches_add_up(const MhStretch *stretches, guint count);
