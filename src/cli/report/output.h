/* What the commands print when they are done. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/io/stream.h"
#include "myhaul/model/catalog.h"

/* Writes to stdout. A write that fails is an error. */
gboolean mh_output_print(const char *text, GError **error);
/* Likewise, for bytes. */
MhSink *mh_output_sink_new(void);

/* "1 table", "1,200 tables". The caller owns the result. */
char *mh_output_quantity(guint64 count, const char *noun);

/* Logs the closing line of a command that has `verb`, such as "dumped", the catalog. `remark` may be NULL. */
void mh_output_summary(MhLog *log, const char *verb, const MhCatalog *catalog, MhProgressTotals totals,
                       const char *remark);
