/* Keeps a script from destroying what was on the target before it, unless that was asked for. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/load/load.h"
#include "reader.h"

typedef struct MhGuard MhGuard;

/* Borrows `conn`. */
MhGuard *mh_guard_new(MhConn *conn, MhExistingPolicy policy);
/* Takes each statement before it is run. Fails with MH_ERROR_USAGE. Sets `*rival` to what has to be dropped first, or
 * to NULL. */
gboolean mh_guard_admit(MhGuard *self, const MhScriptStatement *statement, const MhObject **rival, GError **error);
/* The statements that have to run before that DROP. A table cannot come back without its keys while a foreign key names
 * it, so this takes those off the tables that are replaced too, and fails if another has one. */
GPtrArray *mh_guard_plan_unlinking(MhGuard *self, const MhObject *rival, GError **error);
/* After a pass that has changed nothing. The next one then knows which tables the script replaces. */
gboolean mh_guard_end_check(MhGuard *self, GError **error);
/* For an object that it has admitted: whether the target's own is still there. */
gboolean mh_guard_has_spared(MhGuard *self, const MhObject *object);
void mh_guard_free(MhGuard *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhGuard, mh_guard_free)
