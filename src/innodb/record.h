/* Makes a row's entry for each index. Use it from one thread at a time. */
#pragma once

#include "entry.h"
#include "layout.h"
#include "page_writer.h"

typedef struct MhRecorder MhRecorder;

/* Borrows its arguments. `pen` writes the values that do not fit in a record. */
MhRecorder *mh_recorder_new(const MhTableLayout *layout, MhPageWriter *pen);
/* `id` is the key of a table that has none. The row must last until the next one. */
gboolean mh_recorder_take_row(MhRecorder *self, const MhValue *row, guint64 id, GError **error);
/* The entry lasts until the next call. */
gboolean mh_recorder_make_entry(MhRecorder *self, const MhIndex *index, MhIndexEntry *entry, GError **error);
void mh_recorder_free(MhRecorder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRecorder, mh_recorder_free)

/* The record that points to the page `child`, whose first is `first`. It lies in `room`, of LARGEST_RECORD + 4 bytes.
 */
MhRecord mh_record_pointer(const MhIndex *index, MhRecord first, guint32 child, guint8 *room);
