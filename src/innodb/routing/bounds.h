/* The values that RANGE and LIST give to their partitions. They and the rows are turned into keys that compare as their
 * bytes do. Any thread may look up. */
#pragma once

#include "column.h"
#include "expression.h"

typedef struct MhBounds MhBounds;

gboolean mh_bounds_take(const MhRoutedColumn *column);
/* Without `columns`, they are the values of an expression. Where the columns have no fields yet, this only checks that
 * the values can be read. */
MhBounds *mh_bounds_new(const MhPartitioning *partitioning, const MhRoutedColumn *columns, guint count, GError **error);
/* The partition that takes this key, or -1. */
int mh_bounds_find(const MhBounds *self, const GString *key);
void mh_bounds_free(MhBounds *self);

/* These two append to the scratch's key. */
void mh_append_number_key(MhNumber number, MhRouterScratch *scratch);
gboolean mh_append_column_key(const MhRoutedColumn *column, MhValue value, MhRouterScratch *scratch, GError **error);
