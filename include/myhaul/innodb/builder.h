/* Builds an InnoDB tablespace from rows, with no server. It refuses whatever it is not sure of. */
#pragma once

#include "myhaul/rows/format.h"
#include "myhaul/sql/table_def.h"

#define MH_INNODB_PAGE_SIZE 16384

/* Whether values that are carried as `carried` can be stored in this column. */
gboolean mh_innodb_can_store(const MhColumn *carried, const MhColumnDef *column);
/* Whether its values can be put in order, given the weights of its collation if it has one. */
gboolean mh_innodb_can_order(const MhColumnDef *column);

/* The order of a collation in which a character weighs the same wherever it stands. Any thread may use it. */
typedef struct MhWeights MhWeights;

/* Returns the WEIGHT_STRING of each of `texts`. Both hold GStrings. It may be called from several threads at once. */
typedef GPtrArray *(*MhWeighFunc)(gpointer data, const GPtrArray *texts, GError **error);

/* `charset` is UTF-8, or has one byte for each character. `weigh` is asked about characters as they turn up. */
MhWeights *mh_weights_new(const char *charset, gboolean pads, MhWeighFunc weigh, gpointer data, GError **error);
void mh_weights_free(MhWeights *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhWeights, mh_weights_free)

/* Returns borrowed weights for the collation with this number, or fails. */
typedef MhWeights *(*MhFindWeightsFunc)(gpointer data, guint collation, GError **error);

/* All of it is borrowed. */
typedef struct {
    const MhObject *table;
    const MhTableDef *definition;
    GBytes *tablespace;  /* the .ibd file of the empty table, as FLUSH TABLES … FOR EXPORT leaves it */
    GBytes *description; /* and its .cfg file */
    MhFindWeightsFunc find_weights;
    gpointer data;
    int directory; /* gets the tablespace and the runs of the sort, as files without names */
    guint pieces;
    gboolean sorts_rows; /* otherwise they come in key order, and fill two pages at least */
    GCancellable *cancellable;
} MhBuildPlan;

/* The calls below come in their order. Those that take a number may run side by side, once for each. */
typedef struct MhBuilder MhBuilder;

MhBuilder *mh_builder_new(const MhBuildPlan *plan, GError **error);
/* `first_row` counts the rows of the pieces before it, and `row_count` its own. */
gboolean mh_builder_add_piece(MhBuilder *self, guint number, guint64 first_row, guint64 row_count, MhRowReader *rows,
                              GError **error);
gboolean mh_builder_join_pieces(MhBuilder *self, GError **error);
/* Whether one of those two has failed only because the rows need sorting. */
gboolean mh_builder_met_disorder(const MhBuilder *self);
guint mh_builder_index_count(const MhBuilder *self);
/* Fails on a duplicate in a unique key. */
gboolean mh_builder_finish_index(MhBuilder *self, guint number, GError **error);
/* Returns the descriptor of the tablespace, which stays the builder's, or -1. */
int mh_builder_finish(MhBuilder *self, GError **error);
void mh_builder_free(MhBuilder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBuilder, mh_builder_free)
