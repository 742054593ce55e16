/* Finds the statements that a lock would have to wait for. */
#pragma once

#include "myhaul/server/activity.h"

/* What a lock waits for, besides writes. */
typedef struct {
    gboolean reads;
    const GPtrArray *tables; /* MhObject: it waits only for statements on these; NULL for all */
} MhLockScope;

/* Returns the MhStatements that a lock would have to wait for, having given short ones a second to end. */
GPtrArray *mh_find_long_queries(MhConn *conn, MhLockScope scope, GCancellable *cancellable, GError **error);
char *mh_statement_describe(const MhStatement *statement);
