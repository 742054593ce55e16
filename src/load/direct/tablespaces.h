/* The tablespaces of one table: one, or one for each partition. They are built here and imported by the server, until
 * the table stands whole under its plan's `import_name`.
 *
 *   new ─▶ export ─▶ begin ─▶ add_rows, for each chunk ─▶ each MhTablespaceStep, in order
 *
 * Calls of add_rows may run side by side, and so may the tasks of one step. All else runs alone. After a failure, call
 * remove; or begin again, if needs_sorting says so. */
#pragma once

#include "load/apply/tables.h"
#include "myhaul/rows/format.h"

typedef struct MhTablespaces MhTablespaces;

typedef enum {
    MH_TABLESPACES_JOIN,
    MH_TABLESPACES_FILL_INDEXES,
    MH_TABLESPACES_CLOSE_INDEXES,
    MH_TABLESPACES_NOTE,
    MH_TABLESPACES_IMPORT,
    MH_TABLESPACES_EXCHANGE,
    MH_TABLESPACES_STEPS,
} MhTablespaceStep;

/* Borrows `load`, and touches nothing yet. */
MhTablespaces *mh_tablespaces_new(MhTableLoad *load);
void mh_tablespaces_free(MhTablespaces *self);

/* Creates the table empty, and learns from the server what its files look like. */
gboolean mh_tablespaces_export(MhTablespaces *self, MhConn *conn, GError **error);
/* Forgets all rows so far. `sorts_rows` is as in MhBuildPlan. */
gboolean mh_tablespaces_begin(MhTablespaces *self, gboolean sorts_rows, GError **error);
/* Adds one chunk, in any order, and fails unless it has `row_count` rows. `first_row` counts those of the chunks that
 * arrived before it, which gives a table without a key its order. */
gboolean mh_tablespaces_add_rows(MhTablespaces *self, MhRowReader *rows, guint64 first_row, guint64 row_count,
                                 GError **error);
/* Whether add_rows or a step has failed only because the rows need sorting. */
gboolean mh_tablespaces_needs_sorting(const MhTablespaces *self);

/* For its jobs. */
const char *mh_tablespace_step_name(MhTablespaceStep step);
/* Ask once the step before is done. There may be none. The import lets go of the files that were built. */
guint mh_tablespaces_count_tasks(const MhTablespaces *self, MhTablespaceStep step);
gboolean mh_tablespaces_run_task(MhTablespaces *self, MhTablespaceStep step, guint task, MhConn *conn, GError **error);

/* Takes back all that was built or created, with its files and its entries in the journal. */
gboolean mh_tablespaces_remove(MhTablespaces *self, MhConn *conn, GError **error);
