/* Sorts any number of entries in bounded memory, through sorted runs in a spill. */
#pragma once

#include "stretch.h"

typedef struct MhSorter MhSorter;

/* Borrows its arguments. */
MhSorter *mh_sorter_new(MhSpill *spill, GCancellable *cancellable);
/* Any thread may call. */
gboolean mh_sorter_add(MhSorter *self, const MhEntryBatch *batch, GError **error);
/* The bytes of its entries. */
guint64 mh_sorter_size(const MhSorter *self);
/* After the last batch: cuts the keys into at most `most_parts` ranges of about equal size. */
gboolean mh_sorter_cut(MhSorter *self, guint most_parts, GError **error);
/* None is empty. */
guint mh_sorter_part_count(const MhSorter *self);
/* Passes on the entries of one range, in the order of their keys. The parts may run side by side. */
gboolean mh_sorter_drain(const MhSorter *self, guint part, MhEntryFunc take, gpointer data, GError **error);
void mh_sorter_free(MhSorter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSorter, mh_sorter_free)
