/* Makes a plan, in three stages. Between them a real load takes its locks, and ends the sessions of earlier ones. */
#pragma once

#include "plan.h"

/* A connection for each worker, with the session that a load needs, and after them one for the load's lock. */
GPtrArray *mh_preflight_connect(MhLoadPlan *self, GError **error);
/* Finds the loads that this one resumes or abandons. Fails if it would disturb one that runs, or its own dump. */
gboolean mh_preflight_earlier_loads(MhLoadPlan *self, MhConn *conn, GError **error);
/* Works out all that is to be done. What is in the way goes into `obstacles`, and is no error. */
gboolean mh_preflight_target(MhLoadPlan *self, MhConn *conn, GError **error);
