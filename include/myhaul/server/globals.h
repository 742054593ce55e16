/* Global variables that are changed for the length of a run. */
#pragma once

#include "myhaul/server/server.h"

typedef struct MhGlobals MhGlobals;

/* Borrows `server`. */
MhGlobals *mh_globals_new(MhServer *server);
/* `statement` is a SET GLOBAL of the variable `name`. */
gboolean mh_globals_change(MhGlobals *self, const char *name, const char *statement, GError **error);
/* Puts the earlier values back, even after the run was cancelled. It tries all, and fails with the first refusal. */
gboolean mh_globals_restore(MhGlobals *self, GError **error);
void mh_globals_free(MhGlobals *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhGlobals, mh_globals_free)
