/* What dump and backup share. */
#pragma once

#include "config.h"

typedef struct {
    MhServer *server;
    const MhSelection *selection;
    const MhDumpOptions *options;
    MhStorage *storage;
    MhConsumer *writer;
} MhDumping;

/* Shows progress, and logs the closing line. `lock_seconds` may be NULL. */
gboolean mh_dumping_run(const MhDumping *self, const MhRun *run, double *lock_seconds, GError **error);
