/* Creates one stored program or view in the session, and under the database's collation, in which it was first created.
 */
#pragma once

#include "attempt.h"

gboolean mh_create_program(MhLoadAttempt *attempt, const MhObject *object, GError **error);
/* Gives each database back the collation that a killed attempt had changed for that. */
gboolean mh_restore_collations(const MhLoadAttempt *attempt, GError **error);
