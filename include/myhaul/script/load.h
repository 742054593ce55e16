/* Runs an SQL script as the mysql client would, but its plain INSERTs in parallel, and builds indexes after them.
 *
 * Each statement passes three stages. read/ cuts it out of the text and classifies it. filter/ selects it, and gives it
 * its names on the target. run/ executes it, in the main session or on a worker: see run/dispatcher.h. A check is a
 * pass without that last stage, so it changes nothing. If the script replaces what exists, swap/ stands before that
 * stage, and turns it to staged tables: see swap/replacer.h. With --direct, that stage leaves the rows of some tables
 * to direct/: see direct/collector.h. */
#pragma once

#include "myhaul/script/options.h"

typedef struct {
    MhSource *(*open)(gpointer data, GError **error); /* the text, from its start */
    gpointer data;
    gboolean can_repeat; /* otherwise it is opened once, and checked only as it runs */
} MhScriptText;

/* Fails if the script is cut short, or would destroy what it may not. Where it can, it checks the whole script before
 * it runs any of it. With `only_checks` in the options, that is all that it does, and `server` may be NULL. Returns the
 * objects that were selected, and adds to `methods`. */
MhCatalog *mh_script_load(const MhScriptText *text, MhServer *server, const MhScriptOptions *options, const MhRun *run,
                          MhProgressTotals *totals, MhScriptMethods *methods, GError **error);
