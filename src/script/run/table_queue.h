/* What the worker pool knows of one table, and the order of the jobs for it. */
#pragma once

#include "myhaul/base/budget.h"
#include "myhaul/base/jobs.h"
#include "myhaul/sql/table/table_steps.h"
#include "script/statement.h"
#include "session.h"

typedef enum {
    MH_CONCURRENCY_UNKNOWN,  /* the table has not been inspected since it was last changed */
    MH_CONCURRENCY_SERIAL,   /* its rows may depend on other tables, or change them, so the main session inserts them */
    MH_CONCURRENCY_ORDERED,  /* one batch at a time */
    MH_CONCURRENCY_PARALLEL, /* many batches at a time */
} MhConcurrency;

typedef struct {
    MhObject *table;
    gboolean can_defer; /* the script has created it, and its indexes may still be dropped for a while */
    MhConcurrency concurrency;
    GString *text;          /* its CREATE TABLE, as the server prints it */
    MhTableDef *definition; /* of `text` */
    gboolean is_transactional;
    gboolean has_session_defaults; /* a column's default uses a variable, a sequence or LAST_INSERT_ID() */
    guint64 bytes;                 /* of its INSERTs so far */

    MhJob *last_exclusive; /* the last job that runs alone, or NULL */
    MhJob *batches_done;   /* a milestone that waits for the batches since then; not submitted yet */
    MhBudgetGroup pending; /* its tasks that have not ended */

    /* While its indexes are deferred. */
    MhTableSteps *steps;
    MhScriptSession session;
    gboolean awaits_indexes;      /* no job has been made for them yet */
    gboolean has_dropped_indexes; /* set by a worker */
} MhTableQueue;

void mh_table_queue_free(gpointer data);
/* An exclusive job waits for all earlier ones of the table, and any other only for the last exclusive one. */
void mh_table_queue_submit(MhTableQueue *self, MhJobs *jobs, MhJob *job, gboolean is_exclusive);
/* Asks the server about the table, and sets `concurrency`. */
gboolean mh_table_queue_inspect(MhTableQueue *self, MhConn *lookup, GError **error);
/* After that: whether an INSERT has the same result on a worker as at its place in the script. */
gboolean mh_table_queue_can_take(const MhTableQueue *self, const MhScriptStatement *insert,
                                 const MhScriptSession *session);
/* Fills in `steps`, and returns the statement that drops what they add. NULL if there is nothing to defer. */
char *mh_table_queue_plan_deferral(MhTableQueue *self, MhConn *lookup, gboolean with_foreign_keys);
