#pragma once

#include "cli/command/loading.h"

/* Prints what the load would do, and fails if it would not start. `location` is that of the dump. */
gboolean mh_load_dry_run(MhLoading *loading, MhAdapter *adapter, MhCatalog *selected, const char *location,
                         GError **error);
