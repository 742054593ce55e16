/* The two ways in which rows go to the server. */
#pragma once

#include "load/plan/plan.h"
#include "myhaul/rows/format.h"

/* What the server said of the rows that it was sent. */
typedef struct {
    guint64 rows;
    guint64 warnings;
    GString *first_warnings;
    gboolean is_pending;     /* only reading the rows back can judge its warnings */
    gboolean is_approximate; /* in the types within JSON */
} MhReceipt;

gboolean mh_send_by_load_data(const MhTablePlan *table, MhConn *conn, MhSource *text, const char *format_clauses,
                              MhReceipt *receipt, GError **error);

/* Whether LOAD DATA would not restore the chunk's rows, or the plan has the table's rows inserted. */
gboolean mh_needs_inserts(const MhTablePlan *table, const MhChunk *chunk);
/* Before a chunk's transactions, since a server with GTIDs makes no temporary table within one. If it sets
 * `*is_staged`, run MH_STAGING_DROP after them. */
gboolean mh_prepare_for_inserts(const MhTablePlan *table, const MhChunk *chunk, MhConn *conn, gboolean *is_staged,
                                GError **error);
gboolean mh_send_by_insert(const MhTablePlan *table, const MhChunk *chunk, MhConn *conn, MhRowReader *rows,
                           MhReceipt *receipt, GError **error);
