/* Global variables that are changed for the length of a run. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/connection/server.h"

typedef gboolean (*MhWorkFunc)(gconstpointer data, const MhRun *run, GError **error);

/* `globals` has, by turns, the name of a variable and its SET GLOBAL. The earlier values are put back however the work
 * ends, even after the run was cancelled. */
gboolean mh_run_with_globals(MhServer *server, const GPtrArray *globals, MhWorkFunc work, gconstpointer data,
                             const MhRun *run, GError **error);
