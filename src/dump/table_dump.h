/* Cuts a table into key ranges. Each cut is a job on the pool, so that reading starts early. */
#pragma once

#include "key_range.h"

/* Submits the jobs that dump the table, and send its events. */
MhTableDump *mh_table_dump_start(const MhDumpContext *context, MhObject *table);
void mh_table_dump_free(MhTableDump *self);
