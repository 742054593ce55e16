/* The user's variables that have no right value, since the statement that may have set them was left out. */
#pragma once

#include "reader.h"

typedef struct MhUnset MhUnset;

MhUnset *mh_unset_new(void);
/* Takes a statement that is left out. */
void mh_unset_note(MhUnset *self, const MhScriptStatement *statement);
/* Takes one that is run. Fails with MH_ERROR_USAGE if it reads such a variable. */
gboolean mh_unset_check(MhUnset *self, const MhScriptStatement *statement, GError **error);
void mh_unset_free(MhUnset *self);
