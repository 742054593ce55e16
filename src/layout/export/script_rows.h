/* The rows of a script for the stock client. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/layout/chunk_file.h"

typedef struct {
    MhStorage *storage;
    const MhCatalog *catalog;
    MhSink *out;
    GString *text; /* what is still to go to `out` */
    MhLog *log;
    GCancellable *cancellable;
} MhScriptRows;

/* The chunk's database must be the current one. Sets `*is_inexact`, and says why, if the statements will not restore
 * the source's rows. */
gboolean mh_script_rows_write(const MhScriptRows *self, const MhChunk *chunk, gboolean *is_inexact, GError **error);
