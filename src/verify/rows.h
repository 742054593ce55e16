/* The comparison of one table's rows in a dump and on a server. */
#pragma once

#include "findings.h"

typedef struct MhTableRows MhTableRows;

/* Borrows its arguments. `connections` has an MhConn for each worker of the findings' jobs. */
MhTableRows *mh_table_rows_new(MhFindings *findings, GPtrArray *connections, MhObject *expected);
void mh_table_rows_free(MhTableRows *self);

/* Gives the server's table, which has all the columns of the dump's. Without it no rows are compared. */
void mh_table_rows_set_found(MhTableRows *self, MhObject *found, gboolean same_definition);

/* The caller keeps two threads from adding at once. */
void mh_table_rows_add_chunk(MhTableRows *self, MhChunk *chunk);

/* Queues the jobs that compare the rows, once all chunks were added. */
gboolean mh_table_rows_compare(const MhTableRows *self, GError **error);

/* Returns the first of `wanted` that is not among `columns` with its type. */
const MhColumn *mh_first_missing_column(const GPtrArray *wanted, const GPtrArray *columns);
