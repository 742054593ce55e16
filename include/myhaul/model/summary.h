/* The closing line of a dump, a load or a verification. */
#pragma once

#include "myhaul/base/progress.h"
#include "myhaul/model/catalog.h"

/* "1 table", "1,200 tables". The caller owns the result. */
char *mh_quantity(guint64 count, const char *noun);
/* The rows and bytes of the tables among these MhObjects. */
MhProgressTotals mh_objects_totals(const GPtrArray *objects);
/* `verb`, such as "dumped", is what was done to the catalog. `remark` may be NULL. */
void mh_log_summary(MhLog *log, const char *verb, const MhCatalog *catalog, MhProgressTotals totals,
                    const char *remark);
