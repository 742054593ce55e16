/* What a tablespace is built from. */
#pragma once

#include "myhaul/innodb/spill.h"
#include "myhaul/innodb/weights.h"
#include "myhaul/model/catalog.h"
#include "myhaul/sql/table/table_def.h"

#define MH_INNODB_PAGE_SIZE 16384

/* Returns borrowed weights for the collation with this number, or fails. */
typedef MhWeights *(*MhFindWeightsFunc)(gpointer data, guint collation, GError **error);

/* All of it is borrowed. */
typedef struct {
    const MhObject *table;
    const MhTableDef *definition;
    GBytes *tablespace; /* the .ibd file of the empty table, as FLUSH TABLES … FOR EXPORT leaves it */
    GBytes *cfg_file;   /* and its .cfg file */
    MhFindWeightsFunc find_weights;
    gpointer data;
    int directory; /* gets the tablespace, as a file without a name */
    MhSpill *spill;
    guint threads;            /* that may work on this builder at a time */
    gboolean sorts_rows;      /* otherwise they come in key order */
    gboolean may_number_rows; /* in a table without a key, the server goes on after the highest number */
    gboolean has_late_times;  /* the server's TIMESTAMP goes past 2038 */
    GCancellable *cancellable;
} MhBuildPlan;
