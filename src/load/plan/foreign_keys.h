/* The foreign keys that join a table of the load to one that stays, and may have been altered since the dump. */
#pragma once

#include "plan.h"

typedef struct {
    char *name;
    MhObject *child;
    MhObject *parent;
    GPtrArray *columns; /* names */
    GPtrArray *parent_columns;
} MhForeignKey;

gboolean mh_plan_foreign_keys(MhLoadPlan *plan, GError **error);
