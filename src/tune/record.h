/* Changes global settings, each after a note of its earlier value in a table on the server. The session must hold the
 * lock, and write no binlog. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/connection/conn.h"

/* In place of a variable's name, with 0 for a value. */
#define MH_REDO_LOG "redo_log"

/* Takes the lock for this session unless another has it, and keeps the session's statements on this server. */
gboolean mh_record_claim(MhConn *conn, gboolean *is_claimed, GError **error);
gboolean mh_record_exists(MhConn *conn);
gboolean mh_record_change(MhConn *conn, const char *name, guint64 value, GError **error);
/* Leaves alone what a restart or someone else has changed since. It then removes the table. */
gboolean mh_record_undo(MhConn *conn, MhLog *log, MhLogLevel level, GError **error);
