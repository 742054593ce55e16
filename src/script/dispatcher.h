/* Runs each statement: in a lane where that gives the same result, and otherwise in order, in the script's own session.
 */
#pragma once

#include "changed_values.h"
#include "overwrite_check.h"
#include "statement_filter.h"

typedef struct MhDispatcher MhDispatcher;

/* Borrows its arguments. */
MhDispatcher *mh_dispatcher_new(MhConn *side, MhStatementFilter *filter, MhOverwriteCheck *guard, MhChanges *changes,
                                const MhScriptOptions *script, const MhRun *run, GError **error);
gboolean mh_dispatcher_run(MhDispatcher *self, const MhScriptStatement *statement, GError **error);
gboolean mh_dispatcher_finish(MhDispatcher *self, GError **error);
/* Whether the target may have been changed. */
gboolean mh_dispatcher_has_begun(const MhDispatcher *self);
void mh_dispatcher_free(MhDispatcher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDispatcher, mh_dispatcher_free)
