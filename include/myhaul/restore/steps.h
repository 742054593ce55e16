/* The steps that a restore may take. Each is one file of src/restore/steps/, and borrows its arguments. */
#pragma once

#include "myhaul/replica/replicator.h"
#include "myhaul/restore/restore.h"
#include "myhaul/tune/tuning.h"

/* Checks the files of a stored dump before anything on the target is destroyed. */
MhRestoreStep *mh_file_check_step_new(void);
/* Changes the target's settings for the length of the load. Every restore takes this step, since it also puts back
 * what a killed load has left. */
MhRestoreStep *mh_tuning_step_new(const MhTuningOptions *options);
/* Compares the target with the dump. `command` names the restore in a message: "load" or "copy". */
MhRestoreStep *mh_verification_step_new(const char *command);

typedef gboolean (*MhPrintFunc)(const char *text, GError **error);
/* Makes the target a replica. `dumped` is the way to the dumped server from here, or NULL. `print` gets the lines that
 * the target's option file lacks. */
MhRestoreStep *mh_replication_step_new(const MhReplicateOptions *options, const MhServerOptions *dumped,
                                       MhPrintFunc print);
