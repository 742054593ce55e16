/* The comparison of one table's rows in a dump and on a server. */
#pragma once

#include "findings.h"

typedef struct {
    MhFindings *findings;
    GPtrArray *connections; /* an MhConn for each worker of the findings' jobs */
    MhObject *expected;
    const GString *definition; /* the dump's, even if `expected` is a staged table; may be NULL */
    MhObject *found;           /* NULL if there is nothing to compare rows with */
    gboolean same_order;       /* the dump's bounds mean the same on the server */
    GPtrArray *chunks;
    GPtrArray *runs;   /* what its jobs work with; g_free() frees each */
    guint64 all_bytes; /* of all tables in the dump */
} MhTableRows;

/* Gives the server's table, which has all the columns of the dump's. Without it no rows are compared. */
void mh_table_rows_set_found(MhTableRows *self, MhObject *found, gboolean same_definition);

/* Queues the jobs that compare the rows, once all chunks were added. */
gboolean mh_table_rows_compare(const MhTableRows *self, GError **error);

/* Returns the first of `wanted` that is not among `columns` with its type. */
const MhColumn *mh_first_missing_column(const GPtrArray *wanted, const GPtrArray *columns);
