/* Chooses, for each table, when its indexes are built and how its rows are sent. */
#pragma once

#include "plan.h"

gboolean mh_plan_tables(MhLoadPlan *plan, GError **error);
