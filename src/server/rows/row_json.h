/* Reads rows whose documents are marked with the types of their values. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/sql/range.h"

typedef struct MhJsonReader MhJsonReader;

/* Borrows its arguments. A `limit` of 0 reads all rows. */
MhJsonReader *mh_json_reader_new(MhConn *conn, const GPtrArray *columns, const MhRange *range, guint64 limit);
gboolean mh_json_reader_next(MhJsonReader *self, const MhValue **row, GError **error);
/* Counts those of all its queries, and appends the first few to `text`. */
guint64 mh_json_reader_warnings(const MhJsonReader *self, GString *text);
void mh_json_reader_free(MhJsonReader *self);
