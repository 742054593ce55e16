/* What the lanes know of a table, and the work that they do on it. */
#pragma once

#include "myhaul/base/budget.h"
#include "myhaul/base/jobs.h"
#include "myhaul/sql/table_steps.h"
#include "worker_pool.h"

typedef enum {
    MH_CONCURRENCY_UNKNOWN,
    MH_CONCURRENCY_SERIAL,  /* its rows may depend on other tables, or change them */
    MH_CONCURRENCY_ORDERED, /* one batch at a time */
    MH_CONCURRENCY_PARALLEL,
} MhConcurrency;

typedef struct {
    MhObject *table;
    gboolean is_adopted; /* and may still have its indexes deferred */
    MhConcurrency pace;
    GString *text;
    MhTableDef *definition; /* of `text` */
    gboolean is_transactional;
    gboolean has_odd_defaults; /* that depend on the session */
    guint64 bytes;

    MhJob *fence;          /* the last job that runs alone, or NULL */
    MhJob *gather;         /* waits for the batches since then; not submitted yet */
    MhBudgetGroup pending; /* its tasks that have not ended */

    /* While they are deferred. */
    MhTableSteps *steps;
    MhScriptSession session;
    gboolean awaits_indexes; /* no job has been made for them yet */
    gboolean is_stripped;    /* set by a job of the lane */
} MhTableQueue;

/* Asks the server, and sets the pace. */
gboolean mh_table_queue_inspect(MhTableQueue *self, MhConn *side, GError **error);
/* The place of the AUTO_INCREMENT column among the INSERT's values: -1 for none, and G_MAXINT if it is left out. */
int mh_table_queue_counter_place(const MhTableQueue *self, const MhScriptStatement *insert);
/* Fills in `steps`, and returns the statement that takes off what they add. NULL if there is nothing to defer. */
GString *mh_table_queue_plan_deferral(MhTableQueue *self, MhConn *side, gboolean with_foreign_keys);
