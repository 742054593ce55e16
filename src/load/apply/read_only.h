/* Takes READ ONLY off databases before anything is written, and sets it when all is loaded. */
#pragma once

#include "attempt.h"

gboolean mh_lift_read_only(MhLoadAttempt *attempt, GError **error);
/* Notes in the journal which are to be READ ONLY, for the load that resumes or replaces this one. */
gboolean mh_record_read_only(MhLoadAttempt *attempt, GError **error);
/* The journal's own database has to wait for the second, which comes once the journal is gone. */
gboolean mh_set_read_only(MhLoadAttempt *attempt, GError **error);
gboolean mh_set_last_read_only(const MhLoadAttempt *attempt, GError **error);
