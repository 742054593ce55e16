/* The load engine: takes a dump's events and restores it. */
#pragma once

#include "myhaul/consumer.h"
#include "myhaul/run.h"
#include "myhaul/server.h"

typedef struct {
    gboolean drop_table;
    gboolean skip_binlog;
    guint64 defer_indexes_above; /* bytes of rows up to which a table is created whole */
} MhLoadOptions;

/* Borrows its arguments. */
MhConsumer *mh_loader_new(MhServer *server, const MhLoadOptions *options, const MhRun *run);
