/* No session can keep a trigger from firing. So those of a table that is filled are suspended: kept in the journal,
 * dropped, and created again once the rows are in. */
#pragma once

#include "plan.h"

gboolean mh_plan_triggers(MhLoadPlan *plan, GError **error);
