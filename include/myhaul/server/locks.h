/* Locks and snapshots: single steps, from which a dump builds its protocol. */
#pragma once

#include "myhaul/server/conn.h"

/* Whether the server has a lock that keeps DDL out while rows go on changing. */
gboolean mh_server_has_backup_lock(const MhServer *server);
/* Whether that lock also holds up every write to a MyISAM table. */
gboolean mh_server_backup_lock_blocks_myisam(const MhServer *server);
/* Whether another server may write the rows that this one reads, unseen by its locks and its binlog. */
gboolean mh_server_may_share_storage(const MhServer *server);

/* How long each lock statement of this session waits. */
gboolean mh_conn_set_lock_wait(MhConn *conn, guint seconds, GError **error);
/* A failure leaves nothing held. */
gboolean mh_conn_lock_backup(MhConn *conn, GError **error);
gboolean mh_conn_unlock_backup(MhConn *conn, GError **error);
/* Closes open tables, which the global lock would otherwise do while writers wait. */
gboolean mh_conn_flush_tables(MhConn *conn, GError **error);
/* FLUSH TABLES WITH READ LOCK. On MariaDB, not on the connection that holds the backup lock. */
gboolean mh_conn_lock_global(MhConn *conn, GError **error);
/* Holds the MhObjects still for this connection, which ends its transaction. `allow_inserts` lets others add rows
 * that the holder does not see, where the engine can. The server's limit on the wait is for each table in turn, so
 * `warden` ends a wait that goes on after `seconds` in all. */
gboolean mh_conn_lock_tables(MhConn *conn, const GPtrArray *tables, gboolean allow_inserts, MhConn *warden,
                             guint seconds, GError **error);
/* Ends either of the two above. On MySQL, after LOCK TABLES, it ends the session's backup lock too. */
gboolean mh_conn_unlock(MhConn *conn, GError **error);

gboolean mh_conn_open_snapshots(MhConn *const *connections, guint count, GError **error);
/* Call before the snapshot opens. FALSE if this session will keep the metadata lock of every table that it reads. */
gboolean mh_conn_allow_release(MhConn *conn);
/* Between these two, a snapshot's metadata locks are taken and given up again. */
gboolean mh_conn_mark_locks(MhConn *conn, GError **error);
gboolean mh_conn_release_locks(MhConn *conn, GError **error);
