/* The rules by which a plan is made, apart from the server that they are applied to. */
#pragma once

#include "myhaul/load/load.h"
#include "myhaul/sql/table/table_def.h"

/* An object of the dump, and what the target holds in its place. */
typedef struct {
    const MhLoadOptions *options;
    gboolean loads_rows; /* into any table */
    const MhObject *object;
    const MhObject *existing; /* may be NULL */
    gboolean holds_rows;      /* `existing` does; needed only if mh_policy_needs_rows() */

    /* Of a trigger. */
    gboolean creates_table;        /* the load creates the table of `object` */
    gboolean drops_existing_table; /* it drops that of `existing` */
} MhPolicyCase;

typedef enum {
    MH_CONFLICT_NONE,
    MH_CONFLICT_EXISTS,
    MH_CONFLICT_HOLDS_ROWS,
    MH_CONFLICT_NO_TABLE,    /* for rows that come without a definition */
    MH_CONFLICT_OTHER_KIND,  /* a view has the name of a table, or the like */
    MH_CONFLICT_OTHER_TABLE, /* a trigger of that name is on a table that stays */
} MhConflict;

typedef struct {
    MhLoadAction action;
    MhConflict conflict; /* any stops the load */
    gboolean is_spared;  /* it is kept only because the dump's copy is not exact */
} MhDecision;

gboolean mh_policy_needs_rows(const MhPolicyCase *self);
MhDecision mh_policy_decide(const MhPolicyCase *self);

/* One of whole columns, by which InnoDB orders the rows if there is no primary key. */
gboolean mh_has_not_null_unique_key(const MhTableDef *definition, gboolean allows_generated);
/* Its secondary indexes. */
guint mh_count_indexes(const MhTableDef *definition);
/* Whether it is faster to build them after the rows are in. `buffer_pool` is in bytes. */
gboolean mh_policy_defers_indexes(const MhLoadOptions *options, const MhObject *table, const MhTableDef *definition,
                                  gboolean is_mariadb, guint64 buffer_pool);
/* Whether INSERTs from all threads end a load much sooner than LOAD DATA from one, for a table of `bytes`. The costs,
 * of building its indexes and of the whole load, are in bytes of rows that take as long. */
gboolean mh_policy_prefers_inserts(double bytes, double index_cost, double all_cost, guint threads);
