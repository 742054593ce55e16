/* The text of the progress display, apart from its clock and its thread. */
#pragma once

#include "myhaul/base/progress.h"

typedef struct {
    const char *verb;
    guint64 expected;
    guint64 done;
    MhProgressTotals totals; /* with the seconds since the work began */
} MhProgressState;

/* A bar shorter than `width`, or a plain line if that is 0. The caller owns the result. */
char *mh_progress_line(const MhProgressState *state, guint width);
