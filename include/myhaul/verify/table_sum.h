/* Takes the checksum of a range of a table on a server, with as many jobs as its size is worth. A checksum does not
 * depend on the order of the rows, so the range may be cut anywhere, and the sums of the pieces are added up. */
#pragma once

#include "myhaul/base/jobs.h"
#include "myhaul/base/large_rows.h"
#include "myhaul/model/chunk.h"
#include "myhaul/server/connection/conn.h"
#include "myhaul/sql/table/range.h"

/* All that it points at is borrowed, and must last as long as the jobs. */
typedef struct {
    MhJobs *jobs;
    const GPtrArray *connections; /* an MhConn for each of their workers */
    MhBudget *large_rows;
    const char *label; /* of the table, for errors */
    const GPtrArray *columns;
    MhRange range;
    guint64 bytes; /* that the range is expected to hold */
    guint64 largest_row;
    /* Of all that these jobs are to read, by which the size of the pieces is chosen. With 0, the range is not cut, so
     * its table need not have the key that it is described with. */
    guint64 all_bytes;
} MhSumOrder;

/* Called by the job that ends last, with its connection, and with room in the budget for the largest row. */
typedef gboolean (*MhSumFunc)(gpointer data, MhConn *conn, const MhChecksum *sum, GError **error);

/* `data` is borrowed too. */
void mh_table_sum_submit(const MhSumOrder *order, MhSumFunc take, gpointer data);
