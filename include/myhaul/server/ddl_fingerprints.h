/* Signs by which a change of schema shows. */
#pragma once

#include "myhaul/server/conn.h"

/* Text that changes when the object's definition does, and not when its rows do. */
char *mh_inspect_fingerprint(MhConn *conn, const MhObject *object, GError **error);

/* The numbers by which InnoDB knows its tables, which stay with the rows through a RENAME. Needs PROCESS. */
GHashTable *mh_inspect_table_ids(MhConn *conn, GError **error);
/* NULL for a table that is not InnoDB's. Tables with unusual names share one entry. */
const char *mh_table_ids_find(GHashTable *ids, const MhObject *table);
