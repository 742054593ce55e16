/* Finds the partition of a row as the server would. This is a forecast: the server must confirm each row's place. */
#pragma once

#include "myhaul/innodb/plan.h"
#include "myhaul/sql/table/partitioning.h"

/* Fails unless rows can be routed, given the weights of any collations. The message can follow "since". */
gboolean mh_router_check(const MhPartitioning *partitioning, const MhObject *table, const MhTableDef *definition,
                         GError **error);

/* Any thread may use it. */
typedef struct MhRouter MhRouter;

/* Borrows `partitioning`, and what `plan` does. That describes a table like the partitioned one, without partitions. */
MhRouter *mh_router_new(const MhPartitioning *partitioning, const MhBuildPlan *plan, gboolean is_mariadb,
                        GError **error);
void mh_router_free(MhRouter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRouter, mh_router_free)

/* The memory that one thread routes with. */
typedef struct MhRouterScratch MhRouterScratch;

MhRouterScratch *mh_router_scratch_new(void);
void mh_router_scratch_free(MhRouterScratch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRouterScratch, mh_router_scratch_free)

/* Returns a place in the partitioning's `leaves`, or -1. */
int mh_router_find(const MhRouter *self, const MhValue *row, MhRouterScratch *scratch, GError **error);
