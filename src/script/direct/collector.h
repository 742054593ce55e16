/* --direct for a script: takes the INSERTs of tables that can be imported out of the script's course, and has those
 * tables imported before anything could miss their rows. A table passes these states:
 *
 *   fresh      The script has created it, and nothing has touched it since.
 *   open       Its INSERTs go onto its pile, and workers parse them. No other statement has run since the first of
 *              those that are not settled. So if one is not plain, they all still mean the same, and run through SQL.
 *   piled      Its INSERTs are settled, and the table is still empty. Its triggers and ALTERs are held back.
 *   done       It is imported, or its statements have run through SQL, as all later ones do.
 *
 * To the dispatcher a piled table is like one that workers are filling: whatever needs its rows drains first. Only the
 * dispatcher's thread calls these functions. Without --direct it passes NULL for the collector, which takes nothing. */
#pragma once

#include "myhaul/load/importer.h"
#include "myhaul/script/options.h"
#include "script/run/overwrite_check.h"
#include "script/run/worker_pool.h"

typedef struct MhCollector MhCollector;

/* Where the statements go that are not imported after all. */
typedef struct {
    MhLoadLock *lock;
    MhWorkerPool *pool;
    /* Runs an INSERT as if it were the script's next statement. */
    gboolean (*run_insert)(gpointer data, const MhScriptStatement *insert, GError **error);
    gpointer data;
} MhCollectorOutlet;

/* Borrows its arguments. Without an outlet it is for a dry run, in which the tables do not exist. */
MhCollector *mh_collector_new(MhImporter *importer, MhConn *lookup, const MhCollectorOutlet *outlet, const MhRun *run,
                              GError **error);
void mh_collector_free(MhCollector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhCollector, mh_collector_free)

/* All tables go through SQL from here on. The reason goes on from "since ". None may be piled, except in a dry run. */
void mh_collector_stop(MhCollector *self, const char *reason);
/* The same, for a result of mh_script_session_find_unshared(). */
void mh_collector_stop_for_session(MhCollector *self, const char *cause);

/* Comes before each statement runs, and with NULL before anything else that may change the session or a table. */
gboolean mh_collector_prepare(MhCollector *self, const MhScriptStatement *statement, GError **error);
/* Takes each statement but the INSERTs. `overwrites` has admitted it, or is NULL. */
void mh_collector_note(MhCollector *self, const MhScriptStatement *statement, MhOverwriteCheck *overwrites);
/* Takes each INSERT. If it leaves one to the caller, and its table is piled, that table has to be imported first. */
gboolean mh_collector_offer(MhCollector *self, const MhScriptStatement *insert, const MhScriptSession *session,
                            gboolean *is_taken, GError **error);

/* Whether the table, or with NULL any table, is piled. */
gboolean mh_collector_is_piled(const MhCollector *self, const MhObject *table);
/* For a statement about a piled table, which the worker pool is to get once that has its rows. */
void mh_collector_hold_back(MhCollector *self, const MhObject *table, const MhScriptStatement *statement,
                            const MhScriptSession *session);
/* Whether the import has to come before this CREATE: an ALTER of a parent is held back, or the piles take much room. */
gboolean mh_collector_must_precede(const MhCollector *self, const MhScriptStatement *creation);
/* Imports the piled tables. The pool has been drained, and is so again at the end. */
gboolean mh_collector_import(MhCollector *self, GError **error);

/* Adds a sentence on how each table is loaded. `obstacle`, unless NULL, is one to all that a dry run has met late. */
void mh_collector_report(MhCollector *self, const char *obstacle, MhScriptMethods *report);
