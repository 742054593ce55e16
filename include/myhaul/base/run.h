/* What every engine is handed. All of it is borrowed. */
#pragma once

#include "myhaul/base/cancel.h"
#include "myhaul/base/progress.h"

typedef struct {
    guint threads;
    MhLog *log;
    MhProgress *progress;
    GCancellable *cancellable; /* cancelled by a signal, and by the first failure */
} MhRun;
