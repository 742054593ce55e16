/* What becomes of a database's own settings: its default collation, and READ ONLY. */
#pragma once

#include "plan.h"

/* Whether the load gives the dump's collation to a database that exists. */
gboolean mh_database_takes_collation(const MhLoadPlan *plan, const MhObject *database);
/* It is an obstacle where a whole database would end with another one, and nobody asked for that. */
gboolean mh_check_database_collation(MhLoadPlan *plan, const MhObject *database, GError **error);
gboolean mh_plan_read_only(MhLoadPlan *plan, GError **error);
