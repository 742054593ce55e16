/* Tells what a statement does, as far as that can be told for certain. All else is MH_VERB_OTHER. */
#pragma once

#include "myhaul/sql/variables.h"
#include "script/statement.h"

/* Fills in what a statement does, from its text, `sql_mode` and `charset`. `database` is the current one, or NULL. It
 * applies a SET to `variables`. */
void mh_script_classify(MhScriptStatement *self, const char *database, MhVariables *variables);
/* A statement that is read as `model` is, and has its line. Borrows `text`. `database` is as above, and `label`, unless
 * NULL, is how messages name its subject. */
MhScriptStatement *mh_script_statement_new(MhSpan text, const MhScriptStatement *model, const char *database,
                                           const char *label);
void mh_script_statement_free(MhScriptStatement *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhScriptStatement, mh_script_statement_free)
/* Whether an INSERT has only constants, and none that asks for an AUTO_INCREMENT value at the place `counter`, unless
 * that is negative. */
gboolean mh_script_rows_are_plain(const MhScriptStatement *insert, int counter);
