/* The user variables that have no right value, since a statement that may have set them was left out. `unset` is the
 * set of their names, in lower case. */
#pragma once

#include "script/statement.h"

/* Takes a statement that is left out. */
void mh_unset_note(GHashTable *unset, const MhScriptStatement *statement);
/* Takes one that is run. Fails with MH_ERROR_USAGE if it reads such a variable. */
gboolean mh_unset_check(GHashTable *unset, const MhScriptStatement *statement, GError **error);
