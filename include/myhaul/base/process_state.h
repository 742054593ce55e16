/* The state in which the process was started. myhaul changes it for itself, but not for a program that it runs. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    sigset_t blocked;
    sigset_t ignored; /* handlers do not survive exec, so the others were at their default */
    mode_t umask;
    struct rlimit open_files;
} MhProcessState;

/* Call it while there is only one thread. */
MhProcessState mh_process_state_capture(void);
/* Safe between fork and exec. */
void mh_process_state_restore(const MhProcessState *self);
