/* What is done to a table once its rows are in, if it was created without its secondary indexes. The table's database
 * must be the connection's current one, and the caller says in its error which table failed. */
#pragma once

#include <stdatomic.h>

#include "myhaul/server/connection/retry.h"
#include "myhaul/sql/table/table_steps.h"

/* How many tables may build their indexes at a time, in a load with this many threads. */
guint mh_index_builds_at_once(guint threads);
/* If the server has no room to sort them, it is made to copy the table, which fills them row by row.
 * Adds one to `commits`, unless that is NULL, for each ALTER TABLE that succeeds. */
gboolean mh_build_indexes(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps,
                          atomic_ullong *commits, GError **error);
/* For steps that have some. Side by side, two calls deadlock if foreign keys tie their tables together. */
gboolean mh_add_foreign_keys(const MhRun *run, MhConn *conn, const MhObject *table, const MhTableSteps *steps,
                             GError **error);
/* The server would get to it only later, and building an index leaves the primary key's statistics as they were. It is
 * no error if the account lacks the privileges. */
gboolean mh_analyze_table(MhConn *conn, const MhObject *table, GError **error);
