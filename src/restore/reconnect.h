/* Repeats a load that has lost its connection. */
#pragma once

#include "myhaul/restore/restore.h"

/* Brings `restore->load.result` up to date, whether or not it succeeds. */
typedef gboolean (*MhLoadAttemptFunc)(MhRestore *restore, GError **error);

/* Each new attempt goes by the journal, as --resume does, since the server may have been restarted meanwhile. */
gboolean mh_attempt_until_loaded(MhRestore *restore, MhLoadAttemptFunc attempt, GError **error);
