/* Questions about a table's rows that do not read them all. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/sql/range.h"

/* The names of a table's partitions; none if it has none. */
GPtrArray *mh_inspect_partitions(MhConn *conn, const MhObject *table, GError **error);
/* The optimizer's guess at the rows in a range, from two dives into the index. */
gboolean mh_inspect_estimate(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
/* The exact number, which takes a scan of the range. */
gboolean mh_inspect_count(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
