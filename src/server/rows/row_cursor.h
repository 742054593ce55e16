/* The rows of one query, as mh_conn_read() gives them, but with JSON as the server prints it. */
#pragma once

#include "myhaul/server/row_stream.h"

typedef struct MhRowCursor MhRowCursor;

MhRowCursor *mh_row_cursor_open(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhReadOrder order,
                                GError **error);
gboolean mh_row_cursor_next(MhRowCursor *self, const MhValue **row, GError **error);
void mh_row_cursor_free(MhRowCursor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowCursor, mh_row_cursor_free)
