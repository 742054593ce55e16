/* Locks, snapshots and positions: single steps, from which a dump builds its protocol. */
#pragma once

#include "myhaul/conn.h"

/* Whether the server has a lock that keeps DDL out while rows go on changing. */
gboolean mh_server_has_backup_lock(const MhServer *server);
/* Whether that lock also holds up every write to a MyISAM table. */
gboolean mh_server_backup_lock_blocks_myisam(const MhServer *server);

/* How long each lock statement of this session waits. */
gboolean mh_conn_set_lock_wait(MhConn *conn, guint seconds, GError **error);
/* Held until the connection is closed. A failure leaves nothing held. */
gboolean mh_conn_lock_backup(MhConn *conn, GError **error);
/* FLUSH TABLES WITH READ LOCK. On MariaDB, not on the connection that holds the backup lock. */
gboolean mh_conn_lock_global(MhConn *conn, GError **error);
/* Holds the MhObjects still for this connection, which ends its transaction. */
gboolean mh_conn_lock_tables(MhConn *conn, const GPtrArray *tables, GError **error);
/* Ends either of the two above. */
gboolean mh_conn_unlock(MhConn *conn, GError **error);
gboolean mh_conn_open_snapshot(MhConn *conn, GError **error);

/* Fills in the binlog file, position and GTID set, where the server keeps a binlog. */
gboolean mh_conn_read_position(MhConn *conn, MhOrigin *origin, GError **error);
/* A prepared XA transaction is in the binlog, but in no snapshot. */
gboolean mh_conn_has_prepared_transactions(MhConn *conn);
