/* The checksum of a table's rows on a server. */
#pragma once

#include "myhaul/rows/checksum.h"
#include "myhaul/server/rows/row_stream.h"

/* Adds up the rows that a server holds in a range. Inline, since it joins two layers that do not know each other. */
static inline gboolean
mh_checksum_range(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhChecksum *checksum, GError **error)
{
    /* In a copy, the columns still have the expressions of the dump's rules, whose results the server now holds. */
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < columns->len; i++) {
        MhColumn *column = g_memdup2(columns->pdata[i], sizeof *column);
        column->expression = NULL;
        g_ptr_array_add(stored, column);
    }
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(MhRowStream) rows = mh_conn_read(conn, stored, range, (MhReadOrder){ 0 }, error);
    for (const MhValue *row = NULL; rows != NULL && mh_row_stream_next(rows, &row, error);) {
        if (row == NULL)
            return TRUE;
        mh_checksum_add(checksum, row, columns->len, scratch);
    }
    return FALSE;
}
