/* Runs an SQL script as the mysql client would, but its plain INSERTs in parallel, and builds indexes after them.
 *
 * Each statement passes three stages. read/ cuts it out of the text and classifies it. filter/ selects it, and gives it
 * its names on the target. run/ executes it, in the main session or on a worker: see run/dispatcher.h. A check is a
 * pass without that last stage, so it changes nothing. */
#pragma once

#include "myhaul/script/options.h"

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
