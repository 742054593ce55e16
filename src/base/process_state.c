#include "myhaul/base/process_state.h"

#include <pthread.h>
#include <sys/stat.h>

MhProcessState
mh_process_state_capture(void)
{
    MhProcessState self = { .umask = umask(0) };
    umask(self.umask);
    getrlimit(RLIMIT_NOFILE, &self.open_files);
    pthread_sigmask(SIG_SETMASK, NULL, &self.blocked);
    sigemptyset(&self.ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&self.ignored, number);
    }
    return self;
}

void
mh_process_state_restore(const MhProcessState *self)
{
    umask(self->umask);
    setrlimit(RLIMIT_NOFILE, &self->open_files);
    /* All of them, since libraries set some too. Those that cannot be set are refused harmlessly. */
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&self->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &self->blocked, NULL);
}
