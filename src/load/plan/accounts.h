/* The survey's look at accounts. */
#pragma once

#include "load/loader.h"
#include "myhaul/accounts/adapt.h"

/* Decides what becomes of each, and finds what would keep the target from taking it. MH_LOAD_FILL gives an account
 * that exists, and has no privileges, those of the dump. */
gboolean mh_plan_accounts(MhLoader *loader, GError **error);
/* Whether the account in use may give this privilege to others. */
gboolean mh_loader_may_grant(const MhLoader *loader, const MhRight *right);

/* A server drops the grants on a routine together with it. This finds those on the routines that are replaced. */
gboolean mh_plan_routine_grants(MhLoader *loader, GError **error);
/* The type of the loader's `routine_grants`: a user, a host and a statement for each. */
#define MH_ROUTINE_GRANTS "a(smss)"
