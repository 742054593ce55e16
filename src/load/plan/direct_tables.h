/* The lists of what --direct can import. Whatever is not on them goes through SQL. */
#pragma once

#include "plan.h"

/* Sets `is_direct`, `fallback_reason`, or both. `referenced` is as for mh_table_steps_new(). */
void mh_direct_choose(MhTablePlan *self, const GPtrArray *referenced);
/* "table shop.orders: direct", or "…: through SQL, since …". `failure` is why its import failed, or NULL. The caller
 * owns the result. */
char *mh_direct_describe(const MhTablePlan *self, const char *failure);
