/* Builds an InnoDB tablespace from rows, with no server. It refuses whatever it is not sure of.
 *
 * A builder passes through these states, and after a failure it can only be freed:
 *
 *   new ─▶ add_chunk, for each ─▶ join_chunks ─▶ finish_index, for each ─▶ finish
 *
 * - The calls that take a number may run side by side, once for each number. The others run alone.
 * - Chunks in key order write their own leaves of the clustered index, and only the node pointers to those are sorted.
 *   Every other entry passes through the sorter of its index, and the B-tree is then filled from the bottom up.
 * - Each entry is compared with the one before it, and the entries of each index are counted, so a duplicate, a wrong
 *   order or a loss is a failure and never a wrong index.
 * - Its files have no names, so nothing is left of a builder that is freed or killed. */
#pragma once

#include "myhaul/innodb/plan.h"
#include "myhaul/rows/format.h"

typedef struct MhBuilder MhBuilder;

MhBuilder *mh_builder_new(const MhBuildPlan *plan, GError **error);
/* `first_row` counts the rows of the chunks before it, and `row_count` its own. */
gboolean mh_builder_add_chunk(MhBuilder *self, guint number, guint64 first_row, guint64 row_count, MhRowReader *rows,
                              GError **error);
gboolean mh_builder_join_chunks(MhBuilder *self, GError **error);
/* Whether one of those two has failed only because the rows need sorting. */
gboolean mh_builder_needs_sorting(const MhBuilder *self);
guint mh_builder_index_count(const MhBuilder *self);
/* Fails on a duplicate in a unique key. */
gboolean mh_builder_finish_index(MhBuilder *self, guint number, GError **error);
/* Returns the descriptor of the tablespace, which stays the builder's, or -1. */
int mh_builder_finish(MhBuilder *self, GError **error);
void mh_builder_free(MhBuilder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBuilder, mh_builder_free)
