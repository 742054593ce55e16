/* A chunk of a table that is being written: masks its rows, notes what is special about them, and sends its event. */
#pragma once

#include "state.h"

/* Use it from one thread at a time. */
typedef struct MhOpenChunk MhOpenChunk;

/* Gives the chunk its number, but makes no file before the first row. `order` sorts it among the table's chunks.
 * `is_zero_length`: it is for a history's versions that ended as they began. Copies `order` and `lower`. */
MhOpenChunk *mh_open_chunk_new(MhTableDump *dump, const char *order, GStrv lower, gboolean is_zero_length);
/* `row` has the table's `selected` columns. */
gboolean mh_open_chunk_add(MhOpenChunk *self, const MhValue *row, GError **error);
/* Before compression. */
guint64 mh_open_chunk_bytes(const MhOpenChunk *self);
/* Of the rows so far, after any masks. */
MhChecksum mh_open_chunk_checksum(const MhOpenChunk *self);
/* After at least one row. */
gboolean mh_open_chunk_finish(MhOpenChunk *self, GStrv upper, GError **error);
void mh_open_chunk_free(MhOpenChunk *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhOpenChunk, mh_open_chunk_free)
