/* Rows that not every target can take. */
#pragma once

#include "load/loader.h"

/* Finds out what the target's table would do to them. */
gboolean mh_plan_special_rows(MhTableLoad *table, GError **error);
/* Why the target would refuse or change such rows, or NULL. The caller owns the result. */
char *mh_special_rows_obstacle(const MhTableLoad *table, const MhSpecialRows *special);
