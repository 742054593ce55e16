/* A chunk goes in as one transaction, with its entry in the journal, or as several where the target limits them. */
#pragma once

#include "myhaul/model/chunk.h"
#include "tables.h"

/* Adds the job that sends it through SQL. Call it before the table's `finish` is submitted, or from a job that it
 * waits for. */
void mh_table_submit_chunk(MhTableLoad *self, MhChunk *chunk, double priority);
