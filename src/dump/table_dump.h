/* Cuts a table into key ranges. Each cut is a job on the pool, so that reading starts early. */
#pragma once

#include "key_range.h"

/* For the context, once it has its catalog and its snapshot. */
guint64 mh_table_dump_smallest_range(const MhDumpContext *context);
/* Submits the jobs that dump the table, and send its events. */
MhTableDump *mh_table_dump_start(const MhDumpContext *context, MhObject *table);
void mh_table_dump_free(MhTableDump *self);
