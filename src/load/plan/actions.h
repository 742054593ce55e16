/* Decides what becomes of each object, given what the target holds. */
#pragma once

#include "plan.h"

gboolean mh_plan_actions(MhLoadPlan *plan, GError **error);
/* Counts and logs the objects that are skipped or flawed, once no step can change an action. */
gboolean mh_report_actions(MhLoadPlan *plan, GError **error);
