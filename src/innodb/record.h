/* Makes a row's entry for each index. Use it from one thread at a time. */
#pragma once

#include "entry.h"
#include "index_layout.h"
#include "page_writer.h"

typedef struct MhEntryMaker MhEntryMaker;

/* Borrows its arguments. `blob_writer` writes the values that do not fit in a record. */
MhEntryMaker *mh_entry_maker_new(const MhTableLayout *layout, MhPageWriter *blob_writer);
/* `id` is the key of a table that has none. The row must last until the next one. */
gboolean mh_entry_maker_set_row(MhEntryMaker *self, const MhValue *row, guint64 id, GError **error);
/* The entry lasts until the next call. */
gboolean mh_entry_maker_make(MhEntryMaker *self, const MhIndex *index, MhIndexEntry *entry, GError **error);
void mh_entry_maker_free(MhEntryMaker *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhEntryMaker, mh_entry_maker_free)

/* The node pointer to the page `child`, which begins with `first`. It lies in `buffer`: LARGEST_RECORD + 4 bytes. */
MhRecord mh_node_pointer(const MhIndex *index, MhRecord first, guint32 child, guint8 *buffer);
