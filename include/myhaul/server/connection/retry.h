/* Tries a statement again that has lost a race for locks. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/connection/conn.h"

/* Runs `attempt` again, a few times, after a deadlock or a lock wait that timed out. */
typedef gboolean (*MhAttemptFunc)(MhConn *conn, gpointer data, GError **error);
gboolean mh_retry(const MhRun *run, MhConn *conn, MhAttemptFunc attempt, gpointer data, GError **error);
/* Runs DDL in that way. It also fails if the server warns that it has created something else. */
gboolean mh_run_ddl(const MhRun *run, MhConn *conn, const GString *statement, GError **error);
