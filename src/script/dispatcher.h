/* Runs each statement: in a lane where that gives the same result, and otherwise in order, in the script's own session.
 */
#pragma once

#include "changed_values.h"
#include "overwrite_check.h"
#include "statement_filter.h"

typedef struct MhConductor MhConductor;

/* Borrows its arguments. */
MhConductor *mh_conductor_new(MhConn *side, MhSieve *sieve, MhGuard *guard, MhChanges *changes,
                              const MhScriptOptions *script, const MhRun *run, GError **error);
gboolean mh_conductor_run(MhConductor *self, const MhScriptStatement *statement, GError **error);
gboolean mh_conductor_finish(MhConductor *self, GError **error);
/* Whether the target may have been changed. */
gboolean mh_conductor_has_begun(const MhConductor *self);
/* After a failure: if that came of a worker's, puts that in its place. Returns FALSE. */
gboolean mh_conductor_explain(MhConductor *self, GError **error);
void mh_conductor_free(MhConductor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhConductor, mh_conductor_free)
