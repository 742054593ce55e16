/* Builds an InnoDB tablespace from rows, with no server. It refuses whatever it is not sure of.
 *
 * A builder passes through these states, and after a failure it can only be freed:
 *
 *   new ─▶ any number of feeds ─▶ join ─▶ finish_part, for each ─▶ finish_index, for each ─▶ finish
 *
 * - Feeds may run side by side and in any order. So may the calls that take a number, once for each number. The others
 *   run alone.
 * - The rows that one feed gives to one builder are a run. Unless the plan says to sort them, they must be in key
 *   order, and no two runs may overlap. Runs may be of any size, and there may be none.
 * - A run writes its own leaves of the clustered index. Every other entry passes through the sorter of its index. A
 *   part writes the leaves for one range of keys, and the levels above those are then filled from the bottom up.
 * - Each entry is compared with the one before it, and the entries of each index are counted, so a duplicate, a wrong
 *   order or a loss is a failure and never a wrong index.
 * - Its files have no names, so nothing is left of a builder that is freed or killed. */
#pragma once

#include "myhaul/innodb/plan.h"
#include "myhaul/rows/format.h"

typedef struct MhBuilder MhBuilder;

/* It holds one file open. */
MhBuilder *mh_builder_new(const MhBuildPlan *plan, GError **error);
/* After all feeds have finished. Puts their runs in order. */
gboolean mh_builder_join(MhBuilder *self, GError **error);
/* Whether a feed or the join has failed only because the rows need sorting. */
gboolean mh_builder_needs_sorting(const MhBuilder *self);
/* After the join: the parts of all its indexes together. There may be none. */
guint mh_builder_part_count(const MhBuilder *self);
/* This and the next fail on a duplicate in a unique key. */
gboolean mh_builder_finish_part(MhBuilder *self, guint number, GError **error);
gboolean mh_builder_finish_index(MhBuilder *self, guint number, GError **error);
guint mh_builder_index_count(const MhBuilder *self);
/* Returns the descriptor of the tablespace, which stays the builder's, or -1. */
int mh_builder_finish(MhBuilder *self, GError **error);
void mh_builder_free(MhBuilder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBuilder, mh_builder_free)

/* Hands the rows of one chunk to one or more builders, within one budget of memory. A builder that gets no row costs
 * nothing. Use it from one thread at a time. */
typedef struct MhBuildFeed MhBuildFeed;

/* Borrows the array, whose builders must be for tables of one definition. */
MhBuildFeed *mh_build_feed_new(MhBuilder *const *builders, guint count);
/* `builder` is a place in that array. `id` names the row in messages, and is the key in a table that has none: there it
 * must be above 0 and rise, and the ids of two feeds must not interleave. */
gboolean mh_build_feed_add(MhBuildFeed *self, guint builder, const MhValue *row, guint64 id, GError **error);
gboolean mh_build_feed_finish(MhBuildFeed *self, GError **error);
/* If it has not finished, its builders can only be freed. */
void mh_build_feed_free(MhBuildFeed *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBuildFeed, mh_build_feed_free)
