/* Finds the stand-ins that a killed load has left on the target. */
#pragma once

#include "plan.h"

/* MhObject: each database that a broken object uses, and so may be a stand-in, followed by the stand-ins in it. */
GPtrArray *mh_find_stand_ins(const MhLoadPlan *plan, MhConn *conn, GError **error);
/* Takes them out of `existing`, since the load drops them first. */
gboolean mh_overlook_stand_ins(MhLoadPlan *plan, GError **error);
