/* Restores an SQL script, which has no catalog, and so takes no steps. */
#pragma once

#include "myhaul/script/load.h"

typedef struct {
    MhSource *(*open)(gpointer data, GError **error); /* the text, from its start */
    gpointer data;
    gboolean can_repeat; /* otherwise it is opened once */
} MhScriptText;

/* Where it can, it reads the whole script before it runs any of it. With `only_checks` in the options, that is all that
 * it does, and `server` may be NULL. Borrows its arguments. */
MhScriptLoad *mh_restore_script(const MhScriptText *text, MhServer *server, const MhScriptOptions *options,
                                const MhRun *run, GError **error);
