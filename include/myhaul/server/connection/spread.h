/* Asks the same question about many things, on several connections at once. */
#pragma once

#include "myhaul/server/connection/conn.h"

typedef gboolean (*MhAskFunc)(MhConn *conn, gpointer item, gpointer data, GError **error);

/* Calls `ask` for each item, up to the first failure. For a few items it does so on `conn`, on this thread and in their
 * order. For many it uses `helpers` instead, unless that is NULL: idle MhConns, whose transactions it ends. */
gboolean mh_conn_spread(MhConn *conn, const GPtrArray *helpers, const GPtrArray *items, MhAskFunc ask, gpointer data,
                        GError **error);
