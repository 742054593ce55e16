#pragma once

#include "myhaul/sql/variables.h"
#include "reader.h"

/* Fills in what a statement does, from its text, `sql_mode` and `charset`. `database` is the current one, or NULL. It
 * applies a SET to `variables`. */
void mh_script_classify(MhScriptStatement *self, const char *database, MhVariables *variables);
