/* A server drops the grants on a routine together with it, so those on replaced routines have to be given again. */
#pragma once

#include "plan.h"

/* A user, a host and a statement for each. */
#define MH_ROUTINE_GRANTS "a(smss)"

gboolean mh_plan_routine_grants(MhLoadPlan *plan, GError **error);
