/* Calls the steps of a restore. */
#pragma once

#include "myhaul/restore/restore.h"

/* Runs every check. What they find is in `restore->obstacles`. */
gboolean mh_steps_check(MhRestore *restore, GError **error);
/* Stops at the first step that fails. */
gboolean mh_steps_enter(MhRestore *restore, MhRestorePhase phase, GError **error);
/* Gives every step its turn, and logs their failures, since the error to report is the one that ended the restore. */
void mh_steps_undo(const MhRestore *restore);
