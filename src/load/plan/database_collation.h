/* The default collation of a database that the target already has. */
#pragma once

#include "load/loader.h"

/* Whether the load gives it the dump's. */
gboolean mh_database_takes_collation(const MhLoader *loader, const MhObject *database);
/* It is an obstacle where a whole database would end with another one, and nobody asked for that. */
gboolean mh_check_database_collation(MhLoader *loader, const MhObject *database, GError **error);
