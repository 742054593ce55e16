/* Finds the keys at which a range is cut. */
#pragma once

#include "myhaul/server/connection/conn.h"
#include "myhaul/sql/table/range.h"

/* Looks, by index probes alone, for the key of a row near the middle of `range`. `*bound` is NULL if it finds none
 * worth a cut. `*lower_share` is the estimated part of the rows that lie before it. */
gboolean mh_bisect(MhConn *conn, const MhRange *range, GStrv *bound, double *lower_share, GError **error);
/* Finds the key of the first row of `range` at or after `start`, or NULL. However wrong `start` is, that is a safe
 * place to cut. */
gboolean mh_seek_key(MhConn *conn, const MhRange *range, GStrv start, GStrv *found, GError **error);
/* Replaces `*key` with that of the row after `skipped` others, or with NULL if there is none. */
gboolean mh_read_key(MhConn *conn, const MhRange *range, gboolean from_end, guint64 skipped, GStrv *key,
                     GError **error);
/* The optimizer's guess at the rows in a range, from two dives into the index. */
gboolean mh_estimate_rows(MhConn *conn, const MhRange *range, guint64 *rows, GError **error);
