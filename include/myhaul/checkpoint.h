#pragma once

#include "myhaul/conn.h"
#include "myhaul/run.h"

/* Returns when MariaDB's recovery from a crash would start after this moment. It needs SUPER. */
gboolean mh_checkpoint(MhServer *server, const MhRun *run, GError **error);
