#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/base/run.h"

/* Returns when MariaDB's recovery from a crash would start after this moment. It needs SUPER. */
gboolean mh_checkpoint(MhServer *server, const MhRun *run, GError **error);
