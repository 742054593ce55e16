/* What the jobs of one try at a dump share. */
#pragma once

#include <stdatomic.h>

#include "myhaul/base/jobs.h"
#include "myhaul/base/large_rows.h"
#include "previous_chunks.h"
#include "row_batch.h"
#include "stored_chunks.h"
#include "table_rules.h"
#include "watch.h"

/* What all tables share. */
typedef struct {
    const MhSelection *selection;
    const MhDumpOptions *options;
    const MhRun *run;
    MhStoredChunks *stored;
    MhStorage *storage;
    MhConsumer *consumer;
    MhPrecautions *precautions;
    gboolean is_stream; /* the consumer gets the chunks of a range in their order */
    gint64 start;       /* of the first try, by the monotonic clock */

    /* The dump owns these. */
    MhServer *server;
    MhDumpWatch *watch;
    MhCatalog *catalog;
    MhSnapshot *snapshot;
    MhTableRules *rules;
    MhJobs *jobs;
    MhBudget *large_rows;
    MhBatchPool *batches;
    guint64 smallest_range; /* in bytes */
    MhGate *holder_gate;    /* lets as many jobs read locked tables as there are connections that hold the locks */
} MhDumpContext;

typedef struct {
    const MhDumpContext *context;
    MhObject *table;
    GPtrArray *selected;  /* MhColumn, borrowed: the table's, its generated ones, then what else the key needs */
    guint *key_positions; /* in `selected` */
    guint64 row_size;     /* estimated */
    guint64 range_size;   /* the bytes that one query should read */
    MhGate *gate;
    GArray *previous; /* MhPreviousChunk */
    guint64 previous_rows;
    atomic_uint chunks;
    atomic_uint last_number; /* that a chunk got, unless it took that of an earlier try's */
    atomic_uint open_jobs;
    atomic_uint ranges_read;
    atomic_ullong rows;
} MhTableDump;

/* Call the first before a job of the table is submitted, and the second as it ends. The last sends the table's end. */
void mh_table_dump_add_job(MhTableDump *self);
gboolean mh_table_dump_end_job(MhTableDump *self, GError **error);
