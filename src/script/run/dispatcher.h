/* Runs each statement: on a worker where that has the same result, and otherwise in order, in the main session.
 *
 * It starts parallel, with a worker pool. It becomes serial for good once the script gives its session something that
 * workers cannot share, such as a temporary table; with one thread it starts so. While it is parallel:
 * - A worker gets only statements about one table, and runs them with the main session's settings.
 * - A statement with unknown effects is a barrier: the pool is drained before it, and forgets its tables after it.
 * - Indexes and foreign keys that were deferred are back whenever the pool has been drained.
 * - The main session commits before workers get rows or are drained, since they would wait for its locks. A ROLLBACK
 *   of a transaction that was so committed is an error.
 * - With --direct, rows that the collector has taken count as the workers' do, and are in whenever it has drained. */
#pragma once

#include "changed_values.h"
#include "myhaul/load/importer.h"
#include "myhaul/load/load_lock.h"
#include "overwrite_check.h"
#include "script/filter/statement_filter.h"

typedef struct MhDispatcher MhDispatcher;

typedef struct {
    MhConn *lookup;
    MhLoadLock *lock;
    MhScript *script;
    MhStatementFilter *filter;
    MhOverwriteCheck *overwrites;
    MhChangedValues *changes;
    MhImporter *importer;        /* NULL without --direct */
    const char *direct_obstacle; /* why no table of this script can be imported, or NULL */
    const MhScriptOptions *options;
    const MhRun *run;
} MhDispatcherSetup;

/* Borrows what `setup` points to. */
MhDispatcher *mh_dispatcher_new(const MhDispatcherSetup *setup, GError **error);
gboolean mh_dispatcher_run(MhDispatcher *self, const MhScriptStatement *statement, GError **error);
/* The first step of that: it creates the statement's database if that was held back, and enters the current one. */
gboolean mh_dispatcher_enter_database(MhDispatcher *self, const MhScriptStatement *statement, GError **error);
/* Returns when all before this line has run. */
gboolean mh_dispatcher_drain(MhDispatcher *self, guint64 line, GError **error);
/* The main session. */
MhConn *mh_dispatcher_session(const MhDispatcher *self);
gboolean mh_dispatcher_finish(MhDispatcher *self, GError **error);
/* After that, with --direct. */
void mh_dispatcher_report(MhDispatcher *self, MhScriptMethods *methods);
/* Whether the target may have been changed. */
gboolean mh_dispatcher_has_begun(const MhDispatcher *self);
void mh_dispatcher_free(MhDispatcher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDispatcher, mh_dispatcher_free)
