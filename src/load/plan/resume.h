/* What a load makes of the journals of earlier ones. */
#pragma once

#include "plan.h"

/* Fills in `identity`. */
void mh_identify_load(MhLoadPlan *plan);
gboolean mh_find_earlier_loads(MhLoadPlan *plan, MhConn *conn, GError **error);
/* Compares a table with what the journal says of it. */
gboolean mh_plan_resumption(MhTablePlan *self, GError **error);
/* Names a new journal, unless the load resumes one or the account may keep none. */
gboolean mh_plan_journal(MhLoadPlan *plan, GError **error);
