/* The partitions by which a table without a key can be read in pieces. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Their names, in order, without subpartitions. None for a table that is not partitioned. */
GPtrArray *mh_list_partitions(MhConn *conn, const MhObject *table, GError **error);
