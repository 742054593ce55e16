/* Keeps two runs of one load apart, by user locks. The sessions of a killed run may still be committing a chunk or
 * building an index, and until they are gone the journal is not the last word. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* `load` names the load, and `token` this restore. `owner` must stay idle, so that the server notices at once when it
 * goes. Fails with MH_ERROR_BUSY while another restore has the load. */
gboolean mh_load_lock_claim(MhConn *owner, const char *load, const char *token, GCancellable *cancellable,
                            GError **error);
/* The connection by which a running restore has this load, or 0. */
gboolean mh_load_lock_find_owner(MhConn *conn, const char *load, guint64 *owner, GError **error);
/* Ends the workers that an earlier run has left, and waits for them. */
gboolean mh_load_lock_clear(MhConn *conn, const char *load, GCancellable *cancellable, GError **error);
/* Marks the connection as a worker of the load, by which mh_load_lock_clear() finds it. */
gboolean mh_load_lock_register(MhConn *conn, const char *load, guint worker, GError **error);
