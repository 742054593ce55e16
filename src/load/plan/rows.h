/* Rows that not every target can take. Of those that come as they are dumped, this is known only chunk by chunk. */
#pragma once

#include "plan.h"

/* Finds out what the target's table would do to them, and adds the obstacle if there is one. */
gboolean mh_check_special_rows(MhTablePlan *table, GError **error);
/* Why the target would refuse or change such rows, or NULL. The caller owns the result of both. */
char *mh_special_rows_obstacle(const MhTablePlan *table, const MhSpecialRows *special);
char *mh_row_size_obstacle(const MhTablePlan *table, guint64 size);
