/* The target's settings, changed for the length of a load. A table on the target records them, so that any later load
 * can put them back. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/conn.h"
#include "myhaul/server/server.h"

typedef struct {
    gboolean tunes;
    gboolean disables_redo_log;
    gboolean keeps_rows;   /* of the tables that it meets, which are then other data too */
    gboolean drops_tables; /* also those for which it has no rows */
} MhTuningOptions;

typedef struct MhTuning MhTuning;

/* Adds a sentence to `obstacles` if the options may not be used on this target. Call it before beginning. */
gboolean mh_tuning_check(MhServer *server, const MhCatalog *catalog, const MhTuningOptions *options,
                         GPtrArray *obstacles, GError **error);
/* Puts back what a killed load has left, and then tunes for this catalog, or only says what would pay. `target` learns
 * of the new values. A setting that the server refuses is a warning. Borrows its arguments. */
MhTuning *mh_tuning_begin(const MhServerOptions *login, MhServer *target, const MhCatalog *catalog,
                          const MhTuningOptions *options, const MhRun *run, GError **error);
/* If the options say so, and once. Call it only when the load has met no obstacle, and has removed what it replaces. */
gboolean mh_tuning_disable_redo_log(MhTuning *self, GError **error);
/* Frees it. It works after the run was cancelled, and fails if a setting could not be put back. */
gboolean mh_tuning_end(MhTuning *self, GError **error);
