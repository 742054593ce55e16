#pragma once

#include "myhaul/conn.h"

/* Looks, by index probes alone, for the key of a row near the middle of `range`. `*bound` is NULL if it finds none
 * worth a cut. `*lower_share` is the estimated part of the rows that lie before it. */
gboolean mh_bisect(MhConn *conn, const MhRange *range, GStrv *bound, double *lower_share, GError **error);
