#pragma once

#include "replay.h"

/* Prints what the load would do, and fails if it would not start. */
gboolean mh_load_dry_run(MhReplay *replay, MhRestore *restore, GError **error);
