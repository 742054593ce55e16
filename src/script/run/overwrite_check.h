/* Keeps a script from destroying what was on the target before it, unless that was asked for. */
#pragma once

#include "myhaul/load/load.h"
#include "myhaul/server/connection/conn.h"
#include "script/statement.h"

typedef struct MhOverwriteCheck MhOverwriteCheck;

/* Borrows `conn`. */
MhOverwriteCheck *mh_overwrite_check_new(MhConn *conn, MhExistingPolicy policy);
/* Takes each statement before it is run. Fails with MH_ERROR_USAGE. Sets `*conflict` to what has to be dropped first,
 * or to NULL. */
gboolean mh_overwrite_check_admit(MhOverwriteCheck *self, const MhScriptStatement *statement, const MhObject **conflict,
                                  GError **error);
/* The statements that have to run before that DROP. A table cannot come back without its keys while a foreign key names
 * it, so this takes those off the tables that are replaced too, and fails if another has one. */
GPtrArray *mh_overwrite_check_foreign_key_drops(MhOverwriteCheck *self, const MhObject *conflict, GError **error);
/* Ends a pass that has changed nothing. The next one then knows which tables the script replaces. */
gboolean mh_overwrite_check_end_pass(MhOverwriteCheck *self, GError **error);
/* For an object that it has admitted: whether the target's own is still there. */
gboolean mh_overwrite_check_has_kept(MhOverwriteCheck *self, const MhObject *object);
void mh_overwrite_check_free(MhOverwriteCheck *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhOverwriteCheck, mh_overwrite_check_free)
