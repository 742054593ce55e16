/* Drops and empties what is in the way, and creates what the tables need first. */
#pragma once

#include "attempt.h"

/* With it, whatever an earlier attempt has left of a table that starts over is gone too. */
gboolean mh_prepare_target(MhLoadAttempt *attempt, GError **error);
