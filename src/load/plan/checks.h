/* The steps of a plan that only look for obstacles. Each is the file of its name. */
#pragma once

#include "plan.h"

gboolean mh_check_direct(MhLoadPlan *plan, GError **error);
gboolean mh_check_dependencies(MhLoadPlan *plan, GError **error);
gboolean mh_check_reference_systems(MhLoadPlan *plan, GError **error);
gboolean mh_check_settings(MhLoadPlan *plan, GError **error);
gboolean mh_check_target(MhLoadPlan *plan, GError **error);
gboolean mh_check_privileges(MhLoadPlan *plan, GError **error);
