/* Errant transactions: those that a replica has logged, and its source has not. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/connection/conn.h"

/* For a load that is going to write to the binlog. Sets `*obstacle` to a sentence, which the caller owns, if the server
 * is a running replica on which that would make errant transactions. */
gboolean mh_errant_find_obstacle(MhConn *conn, MhLog *log, char **obstacle, GError **error);

/* How far a server that keeps a binlog has written to it. The caller owns the result. */
char *mh_binlog_mark(MhConn *conn, GError **error);
/* Sets `*has_logged` if a transaction has been added since. */
gboolean mh_binlog_mark_check(const char *mark, MhConn *conn, gboolean *has_logged, GError **error);
