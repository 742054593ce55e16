/* The values of stored generated columns, which no dump holds. The target computes them as it would in a load through
 * SQL, but in a temporary table that has no indexes, and only the columns that they are made of. */
#pragma once

#include "load/apply/tables.h"
#include "myhaul/rows/format.h"

/* Takes over the reader of a chunk's rows, and returns one of the same rows with the columns of the plan's `built`.
 * Borrows the rest. It uses `conn` only within calls for a row. */
MhRowReader *mh_generated_rows_new(MhTableLoad *load, const MhChunk *chunk, MhRowReader *rows, MhConn *conn);
/* Reads the imported values back, unless a later step compares them with a digest in the dump. */
gboolean mh_generated_check(const MhTableLoad *load, MhConn *conn, GError **error);
