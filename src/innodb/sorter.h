/* Sorts any number of entries in bounded memory, through sorted runs in a file. */
#pragma once

#include <stdatomic.h>

#include "batch.h"

/* Several sorters may share one. */
typedef struct {
    int fd;
    atomic_ullong size;
} MhSpill;

typedef struct MhSorter MhSorter;
typedef gboolean (*MhEntryFunc)(gpointer data, const MhIndexEntry *entry, GError **error);

/* Borrows `spill`. */
MhSorter *mh_sorter_new(MhSpill *spill);
/* Takes `count` packed entries. Any thread may call. */
gboolean mh_sorter_add(MhSorter *self, const GString *batch, gsize count, GError **error);
/* Passes on all entries, in the order of their keys. */
gboolean mh_sorter_drain(MhSorter *self, MhEntryFunc take, gpointer data, GCancellable *cancellable, GError **error);
void mh_sorter_free(MhSorter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSorter, mh_sorter_free)
