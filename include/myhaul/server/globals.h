/* Global variables that are changed for the length of a run. */
#pragma once

#include "myhaul/server/server.h"

/* `statement` is a SET GLOBAL of the variable `name`. Adds to `undo`, which owns it, the opposite statement. */
gboolean mh_globals_change(MhServer *server, GPtrArray *undo, const char *name, const char *statement, GError **error);
/* Puts the earlier values back, even after the run was cancelled. It tries all, and fails with the first refusal. */
gboolean mh_globals_restore(MhServer *server, GPtrArray *undo, GError **error);
