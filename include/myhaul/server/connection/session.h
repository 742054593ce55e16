/* The settings of a connection's session. */
#pragma once

#include "myhaul/server/connection/query.h"
#include "myhaul/server/connection/server.h"

typedef enum {
    MH_SESSION_READ = 1,
    MH_SESSION_WRITE = 2,
    MH_SESSION_CLEANUP = 4, /* works after the run was cancelled */
    MH_SESSION_SCRIPT = 8,  /* keeps the server's sql_mode and time zone, as the mysql client's does */
} MhSessionKind;

/* Whatever the server's defaults, the session gets MH_SQL_MODE, UTC, autocommit and no limits. It takes utf8mb4, and
 * returns the stored bytes. */
gboolean mh_session_prepare(MhConn *conn, MhSessionKind kind, GError **error);
/* Makes NOW() this ISO 8601 time, where the server permits, so that a --where has one meaning throughout. */
void mh_conn_pin_clock(MhConn *self, const char *time);
/* Takes on the sql_mode, time zone and character sets of a stored program, or with NULL the usual ones. */
gboolean mh_conn_set_context(MhConn *self, const MhObject *program, GError **error);
/* Makes the server's own time zone the usual one, in place of UTC. */
gboolean mh_conn_keep_time_zone(MhConn *self, GError **error);
/* Makes the session's index builds cheaper, for a load with this many threads. A refusal is no error. */
gboolean mh_conn_prepare_for_indexes(MhConn *self, guint threads, GError **error);
/* Updates what mh_server_variable() returns for a global variable. No other thread may call that meanwhile. */
gboolean mh_conn_reread_variable(MhConn *self, const char *name, GError **error);
/* Has the server send large results in fewer and larger writes. Only the first call costs a round trip. */
gboolean mh_conn_widen_buffer(MhConn *self, GError **error);
