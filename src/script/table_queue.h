/* What the lanes know of a table, and the work that they do on it. */
#pragma once

#include "myhaul/base/jobs.h"
#include "myhaul/sql/table_steps.h"
#include "worker_pool.h"

typedef enum {
    MH_PACE_UNKNOWN,
    MH_PACE_SERIAL,  /* its rows may depend on other tables, or change them */
    MH_PACE_ORDERED, /* one batch at a time */
    MH_PACE_PARALLEL,
} MhPace;

typedef struct {
    MhObject *table;
    gboolean is_adopted; /* and may still have its indexes deferred */
    MhPace pace;
    GString *text;
    MhTableDef *definition; /* of `text` */
    gboolean is_transactional;
    gboolean has_odd_defaults; /* that depend on the session */
    guint64 bytes;

    MhJob *fence;  /* the last job that runs alone, or NULL */
    MhJob *gather; /* waits for the batches since then; not submitted yet */
    guint pending; /* under the lanes' lock */

    /* While they are deferred. */
    MhTableSteps *steps;
    MhScriptSession session;
    gboolean awaits_indexes; /* no job has been made for them yet */
    gboolean is_stripped;    /* set by a job of the lane */
} MhLane;

/* Asks the server, and sets the pace. */
gboolean mh_lane_inspect(MhLane *self, MhConn *side, GError **error);
/* The place of the AUTO_INCREMENT column among the INSERT's values: -1 for none, and G_MAXINT if it is left out. */
int mh_lane_counter_place(const MhLane *self, const MhScriptStatement *insert);
/* Fills in `steps`, and returns the statement that takes off what they add. NULL if there is nothing to defer. */
GString *mh_lane_plan_deferral(MhLane *self, MhConn *side, gboolean with_foreign_keys);
