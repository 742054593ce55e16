/* Runs an SQL script as the stock client would, but its plain INSERTs in parallel, and its indexes after them. */
#pragma once

#include "myhaul/adapt/adapter.h"
#include "myhaul/load/load.h"
#include "myhaul/model/selection.h"

typedef struct {
    const MhLoadOptions *load; /* of its policies, only fail, drop and append */
    const MhAdaptOptions *adapt;
    const MhSelection *selection;
    const char *label;
    const char *charset;      /* until the script names its own; NULL for utf8mb4 */
    const char *any_database; /* for a script that names none, or NULL to refuse it */
    gboolean only_checks;     /* so the check gives the warnings */
} MhScriptOptions;

typedef struct MhScriptLoad MhScriptLoad;

/* Borrows its arguments. Without `server`, it can only check. */
MhScriptLoad *mh_script_load_new(MhServer *server, const MhScriptOptions *options, const MhRun *run, GError **error);
/* Reads all of it, and changes nothing. Fails if it is cut short, or would destroy what it may not. Each of these two
 * takes over `text`. */
gboolean mh_script_load_check(MhScriptLoad *self, MhSource *text, GError **error);
/* Makes those checks as it goes. */
gboolean mh_script_load_run(MhScriptLoad *self, MhSource *text, GError **error);
/* The objects that were selected, by the last of those two. */
const MhCatalog *mh_script_load_catalog(const MhScriptLoad *self);
MhProgressTotals mh_script_load_totals(const MhScriptLoad *self);
void mh_script_load_free(MhScriptLoad *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhScriptLoad, mh_script_load_free)
