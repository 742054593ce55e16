/* What every engine is handed. All of it is borrowed. */
#pragma once

#include "myhaul/base/cancel.h"
#include "myhaul/base/progress.h"
#include "myhaul/base/trace.h"

typedef struct {
    guint threads;
    MhLog *log;
    MhProgress *progress;
    MhTrace *trace;            /* may be NULL */
    GCancellable *cancellable; /* cancelled by a signal, and by the first failure */
} MhRun;
