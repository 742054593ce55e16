/* The checksum of a table's rows on a server. */
#pragma once

#include "myhaul/rows/checksum.h"
#include "myhaul/server/row_stream.h"

/* Adds up the rows that a server holds in a range. Inline, since it joins two layers that do not know each other. */
static inline gboolean
mh_checksum_range(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhChecksum *checksum, GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(MhRowStream) rows = mh_conn_read(conn, columns, range, (MhReadOrder){ 0 }, error);
    for (const MhValue *row = NULL; rows != NULL && mh_row_stream_next(rows, &row, error);) {
        if (row == NULL)
            return TRUE;
        mh_checksum_add(checksum, row, columns->len, scratch);
    }
    return FALSE;
}
