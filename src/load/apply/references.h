/* What the loaded rows refer to outside the load, which may have moved on since the dump. Call both once they are in.
 */
#pragma once

#include "attempt.h"

/* Rows that come without their sequence move it on, as they would an AUTO_INCREMENT. */
gboolean mh_advance_sequences(MhLoadAttempt *attempt, GError **error);
/* Rows go in unchecked, so this warns of those that a foreign key to or from a table that stays leaves no parent. */
gboolean mh_report_orphans(MhLoadAttempt *attempt, GError **error);
