/* What dump and backup share. */
#pragma once

#include "cli/options/config.h"

typedef struct {
    MhServer *server;
    const MhSelection *selection;
    const MhDumpOptions *options;
    MhStorage *storage;
    MhConsumer *writer;
} MhDumping;

/* Shows progress, and logs the closing line. Returns the catalog of what was dumped, which may have flaws. */
MhCatalog *mh_dumping_run(const MhDumping *self, const MhRun *run, GError **error);
