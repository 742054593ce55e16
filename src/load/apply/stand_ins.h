/* Creates the views and routines that lack something, with stand-ins that exist only meanwhile. */
#pragma once

#include "attempt.h"

/* Drops those that a killed load has left. */
gboolean mh_remove_stand_ins(const MhLoadAttempt *attempt, MhConn *conn, GError **error);
/* Creates a broken object, with stand-ins for all that it uses and the target lacks at this moment. */
gboolean mh_create_with_stand_ins(MhLoadAttempt *attempt, const MhObject *object, GError **error);
/* Tries that for each, unless the target is cleared already: the load's tables do not exist yet, and so cannot lack a
 * column. A refusal is no error. */
gboolean mh_create_broken_early(MhLoadAttempt *attempt, GError **error);
