/* The part of the first pass that --direct needs. It finds what forbids any import, and in a dry run how each table
 * would go. */
#pragma once

#include "myhaul/load/importer.h"
#include "myhaul/script/options.h"
#include "script/run/overwrite_check.h"

typedef struct MhDirectSurvey MhDirectSurvey;

/* Borrows its arguments. `methods` is NULL unless it is a dry run. */
MhDirectSurvey *mh_direct_survey_new(MhImporter *importer, MhConn *lookup, MhScriptMethods *methods, const MhRun *run,
                                     GError **error);
void mh_direct_survey_free(MhDirectSurvey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDirectSurvey, mh_direct_survey_free)

/* Takes each statement in turn. `database` is the current one, and `overwrites` has admitted the statement; either may
 * be NULL. Fails with MH_ERROR_USAGE where the account lacks a privilege. */
gboolean mh_direct_survey_take(MhDirectSurvey *self, const MhScriptStatement *statement, const char *database,
                               MhOverwriteCheck *overwrites, GError **error);
/* Sets `*obstacle` to an interned reason why all tables go through SQL, or to NULL. */
gboolean mh_direct_survey_end(MhDirectSurvey *self, const char **obstacle, GError **error);
