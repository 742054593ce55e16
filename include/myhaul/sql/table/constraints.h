/* Which names of constraints collide. */
#pragma once

#include "myhaul/sql/table/table_def.h"

/* A hash key that is equal for two foreign keys, or two CHECKs, that cannot both exist on such a server. `version` is
 * as in a versioned comment. The caller owns the result. */
char *mh_constraint_key(gboolean is_mariadb, guint version, const char *database, const char *table, MhElementKind kind,
                        const char *name);
