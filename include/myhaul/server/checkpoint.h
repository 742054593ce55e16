/* Forces a checkpoint of InnoDB's redo log. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/connection/conn.h"

/* Returns when MariaDB's recovery from a crash would start after this moment. It needs SUPER. */
gboolean mh_checkpoint(MhServer *server, const MhRun *run, GError **error);
/* The same, with no connection of its own. */
gboolean mh_checkpoint_through(MhConn *conn, const MhRun *run, GError **error);
