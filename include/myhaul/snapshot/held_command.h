/* Runs a command, such as a file system's snapshot, under the global read lock: with no commit and no DDL. */
#pragma once

#include "myhaul/base/process_state.h"
#include "myhaul/base/run.h"
#include "myhaul/server/server.h"
#include "myhaul/snapshot/lock_options.h"

typedef struct {
    char **argv;
    MhProcessState process_state; /* in which it starts */
    const MhServerOptions *server;
    const MhLockOptions *locking; /* its method is not heeded */
} MhHeldCommand;

/* The command finds the server's position in MYHAUL_* variables. If it fails, the error is an MH_CHILD_ERROR. */
gboolean mh_run_held_command(const MhHeldCommand *command, const MhRun *run, GError **error);
