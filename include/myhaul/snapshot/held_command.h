/* Runs a command, such as a file system's snapshot, while a server is held still. */
#pragma once

#include "myhaul/base/process_state.h"
#include "myhaul/snapshot/hold.h"

typedef struct {
    char **argv;
    MhProcessState process_state; /* in which it starts */
    const MhServerOptions *server;
    const MhLockOptions *locking;
} MhHeldCommand;

/* The command finds the server's position in MYHAUL_* variables. If it fails, the error is an MH_CHILD_ERROR. */
gboolean mh_run_held_command(const MhHeldCommand *command, const MhRun *run, GError **error);
