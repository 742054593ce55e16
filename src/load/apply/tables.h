/* The progress of one table, and its steps before and after its rows. */
#pragma once

#include "attempt.h"
#include "myhaul/model/chunk.h"

typedef struct MhImport MhImport;

typedef struct {
    MhLoadAttempt *attempt;
    const MhTablePlan *plan;
    const MhObject *table;     /* the plan's */
    const MhTableSteps *steps; /* those of the plan by which it is created, or NULL if it is created whole */
    MhGate *gate;              /* if it has one writer */
    guint64 counter;           /* the plan's, or a higher one that the target has reached since */
    MhJob *created;            /* what its chunks wait for */
    MhJob *finish;
    MhJob *zero_length_job; /* the last that loads zero-length versions, which all later chunks wait for */
    gboolean awaits_statistics;

    MhImport *import;     /* of a table that is to be imported, until its rows have all come */
    gboolean is_imported; /* in this attempt or an earlier one */
    gboolean awaits_name; /* it exists under the plan's `import_name` */
    char *import_failure; /* why it goes through SQL after all, or NULL */

    /* Under the attempt's lock. */
    guint64 bytes_seen;
    MhChecksum checksum;
    MhChecksum generated;
    MhChecksum computed; /* of the generated values that the target has computed for an import */
    gboolean is_inexact;
    char *pending_warnings; /* that only reading the rows back can judge */
} MhTableLoad;

MhTableLoad *mh_table_load_new(MhLoadAttempt *attempt, const MhTablePlan *plan);
void mh_table_load_free(MhTableLoad *self);
/* Names the table that holds its rows at this moment. */
static inline const MhObject *
mh_table_as_stored(const MhTableLoad *self)
{
    return self->awaits_name ? self->plan->import_name : self->plan->stored;
}

/* Says once why its rows are not the source's. The load goes on, and ends with MH_ERROR_DAMAGED. */
void mh_table_report_inexact(MhTableLoad *self, const char *reason);
/* Whether the chunk's rows are to replace others, and nothing else would check their digest. */
gboolean mh_table_checks_chunk(const MhTableLoad *self, const MhChunk *chunk);
/* If so, reads them through and checks it. */
gboolean mh_table_check_chunk(const MhTableLoad *self, MhStorage *storage, const MhChunk *chunk, GError **error);
/* Adds the job that sends it through SQL. Call it before the table's `finish` is submitted, or from a job that it
 * waits for. */
void mh_table_submit_chunk(MhTableLoad *self, MhChunk *chunk, double priority);
/* These two are MhJobFuncs of an MhTableLoad. The second builds the indexes, once all rows are in. */
gboolean mh_table_create(gpointer data, guint worker, GError **error);
gboolean mh_table_finish(gpointer data, guint worker, GError **error);
/* These two are steps of that. The first may leave its work to mh_complete_statistics(). */
gboolean mh_table_update_statistics(MhTableLoad *self, guint worker, GError **error);
void mh_table_submit_read_back(MhTableLoad *self);
/* Gives an emptied table its AUTO_INCREMENT back at once, since clients may be inserting into it. */
gboolean mh_restore_counters(MhLoadAttempt *attempt, GError **error);
/* Takes the next two steps for all tables, once they have their rows and their names. */
gboolean mh_complete_tables(MhLoadAttempt *attempt, GError **error);
void mh_submit_foreign_keys(const MhLoadAttempt *attempt);
/* Also restores the histograms. */
gboolean mh_complete_statistics(const MhLoadAttempt *attempt, GError **error);
