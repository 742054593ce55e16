/* A table is imported under a name that no client uses, and gets its own when it is complete and durable. Until then a
 * client's write could be lost: with the empty tablespace, with a table that fails its checks, or in a crash. */
#pragma once

#include "load/apply/tables.h"

/* Sets `staged`. */
gboolean mh_staging_create(MhTableLoad *load, MhConn *conn, GError **error);
/* Drops it, if it was created. `stem` says where its files lie, or is NULL while they are still the server's own. */
gboolean mh_staging_drop(MhTableLoad *load, const char *stem, MhConn *conn, GError **error);
/* Removes the tables and the files of imports that an earlier attempt did not finish. */
gboolean mh_staging_remove_leftovers(MhLoadAttempt *attempt, GError **error);
/* Once all rows are in: makes the imported tables durable, builds their other indexes, and gives them their names. */
gboolean mh_staging_publish(MhLoadAttempt *attempt, GError **error);
