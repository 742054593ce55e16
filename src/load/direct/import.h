/* Builds a table's tablespace, and has the server import it. The table passes the stages in order, each as one or more
 * jobs. After any failure it is dropped and goes through SQL, where a fault of the dump or the server shows in the
 * usual way. */
#pragma once

#include "load/apply/tables.h"
#include "myhaul/model/chunk.h"

typedef struct MhDirectTable MhDirectTable;

MhDirectTable *mh_direct_table_new(MhTableLoad *table);
/* In the dump's order, from one thread. */
void mh_direct_table_add_chunk(MhDirectTable *self, MhChunk *chunk);
/* After the last chunk, and before the table's `finish` is submitted. */
void mh_direct_table_submit(MhDirectTable *self);
void mh_direct_table_free(MhDirectTable *self);
/* Logs how each table was loaded, and counts them. */
void mh_direct_summarize(const MhLoadAttempt *attempt);
