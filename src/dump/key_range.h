/* A key range of a table that is being dumped, and the reading of its rows into chunks. */
#pragma once

#include "state.h"

/* Writes the rows of a range as chunks. Use it from one thread at a time. */
typedef struct MhRangeReader MhRangeReader;

/* A part of a table that one job either cuts in two, or reads. */
typedef struct {
    MhTableDump *dump;
    GStrv lower;
    GStrv upper;
    char *partition;
    char *order; /* sorts the ranges of a table by key */
    guint64 estimated_rows;
    guint64 row_size;
    const MhPreviousChunk *previous; /* those that it covers, which then give its estimates */
    guint previous_count;
    gboolean is_growing_end; /* cut off as the table's growing end */
    gboolean is_zero_length; /* it is first to read a history's versions that ended as they began */

    /* How far its job has come, for the one that takes it up after a lost connection. */
    MhRangeReader *reader;
    gboolean is_handed_on; /* whatever is still to be read of it belongs to other ranges */
} MhKeyRange;

typedef struct {
    GStrv rest; /* the first key that the limit left unread, or NULL */
    guint64 rows;
    guint64 bytes;
} MhRangeResult;

/* For up to `limit` rows; all of them if `limit` is 0. Borrows what `range` points to. */
MhRangeReader *mh_range_reader_new(const MhKeyRange *range, guint64 limit);
/* After a lost connection, call it again with another of the same snapshot. It passes over the rows that it has
 * written, and fails with MH_DUMP_ERROR_UNREPEATABLE unless they are the very ones that come first again. */
gboolean mh_range_reader_read(MhRangeReader *self, MhConn *conn, GError **error);
const MhRangeResult *mh_range_reader_result(const MhRangeReader *self);
void mh_range_reader_free(MhRangeReader *self);
