/* Columns that take their default from a sequence which the load does not bring. */
#pragma once

#include "plan.h"

typedef struct {
    const MhTablePlan *table;
    const char *column;
    MhObject *sequence;
    gboolean is_whole_default; /* and not a part of an expression */
} MhSequenceUse;

/* Adds an obstacle for each sequence that is behind the rows, and that the load cannot move. */
gboolean mh_plan_sequences(MhLoadPlan *plan, GError **error);
