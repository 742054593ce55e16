/* Decides what becomes of each account, and finds what would keep the target from taking it. */
#pragma once

#include "myhaul/accounts/adapt.h"
#include "plan.h"

/* MH_LOAD_FILL gives an account that exists, and has no privileges, those of the dump. Sets `keeps_password` in the
 * catalog's accounts, where a verifier finds it. */
gboolean mh_plan_accounts(MhLoadPlan *plan, GError **error);
/* Whether the account running the load may give this privilege to others. */
gboolean mh_plan_may_grant(const MhLoadPlan *plan, const MhRight *right);
