/* Binlog positions, and proofs from them that snapshots opened without a lock are equal. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Fills in the binlog file, position and GTID set, where the server keeps a binlog. */
gboolean mh_conn_read_position(MhConn *conn, MhOrigin *origin, GError **error);
/* A prepared XA transaction is in the binlog, but in no snapshot. Says why one may be prepared now, or returns NULL. */
const char *mh_conn_xa_warning(MhConn *conn);
/* Grows with each XA transaction that ends. */
guint64 mh_conn_xa_endings(MhConn *conn);

/* Why this server's log cannot prove snapshots equal, or NULL if it can. */
const char *mh_conn_why_unprovable(MhConn *conn);
/* Opens the snapshots with no lock. `*proved` if they are equal, in which case `origin` has their exact position. */
gboolean mh_conn_try_equal_snapshots(const GPtrArray *connections, MhOrigin *origin, gboolean *proved, GError **error);
