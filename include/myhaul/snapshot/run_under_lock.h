/* Runs a command, such as a file system's snapshot, under the global read lock: with no commit and no DDL. */
#pragma once

#include "myhaul/base/process_state.h"
#include "myhaul/base/run.h"
#include "myhaul/server/connection/server.h"
#include "myhaul/snapshot/lock_options.h"

/* The command starts in `state`, and finds the server's position in MYHAUL_* variables. If it fails, the error is an
 * MH_CHILD_ERROR. The method of `locking` is not heeded. */
gboolean mh_run_held_command(char **argv, MhProcessState state, const MhServerOptions *login,
                             const MhLockOptions *locking, const MhRun *run, GError **error);
