#pragma once

#include "myhaul/activity.h"

/* Returns the MhStatements that a lock would have to wait for, having given short ones a second to end. */
GPtrArray *mh_find_long_queries(MhConn *conn, gboolean reads_count, GCancellable *cancellable, GError **error);
char *mh_statement_describe(const MhStatement *statement);
