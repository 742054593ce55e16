/* Finds the distinct values of a page, and gives up early if they are many. One dictionary serves page after page. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_MOST_ENTRIES 4096

typedef struct {
    guint count;
    guint64 numbers[MH_MOST_ENTRIES]; /* the entries, in the order of their first use; for strings, their hashes */
    MhValue strings[MH_MOST_ENTRIES];
    guint16 slots[4 * MH_MOST_ENTRIES];
} MhDictionary;

/* Both fill `indexes`, and fail if there are more than `most` entries, or seem to be. */
gboolean mh_dictionary_of_numbers(MhDictionary *self, const guint64 *numbers, guint count, guint most,
                                  guint64 *indexes);
/* The strings lie one after the other in `data`, which has MH_PARQUET_SLACK bytes after them. */
gboolean mh_dictionary_of_strings(MhDictionary *self, const char *data, const guint64 *lengths, guint count, guint most,
                                  guint64 *indexes);
