/* Chooses between one query and the several that JSON may need. */
#include "myhaul/server/row_stream.h"

#include "row_json.h"

struct MhRowStream {
    MhConn *conn;
    MhRowCursor *cursor;
    MhJsonReader *json; /* in its place */
};

static gboolean
wants_json_types(const GPtrArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
        if (((const MhColumn *)columns->pdata[i])->json_types)
            return TRUE;
    return FALSE;
}

MhRowStream *
mh_conn_read(MhConn *conn, const GPtrArray *columns, const MhRange *range, MhReadOrder order, GError **error)
{
    g_autoptr(MhRowStream) self = g_new0(MhRowStream, 1);
    self->conn = conn;
    if (wants_json_types(columns)) {
        self->json = mh_json_reader_new(conn, columns, range, order.limit);
        return g_steal_pointer(&self);
    }
    self->cursor = mh_row_cursor_open(conn, columns, range, order, error);
    return self->cursor != NULL ? g_steal_pointer(&self) : NULL;
}

gboolean
mh_row_stream_next(MhRowStream *self, const MhValue **row, GError **error)
{
    if (self->json != NULL)
        return mh_json_reader_next(self->json, row, error);
    return mh_row_cursor_next(self->cursor, row, error);
}

guint64
mh_row_stream_take_warnings(MhRowStream *self, GString *text)
{
    return self->json != NULL ? mh_json_reader_warnings(self->json, text) : mh_conn_take_warnings(self->conn, text);
}

void
mh_row_stream_free(MhRowStream *self)
{
    g_clear_pointer(&self->cursor, mh_row_cursor_free);
    g_clear_pointer(&self->json, mh_json_reader_free);
    g_free(self);
}
