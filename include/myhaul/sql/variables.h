/* Follows the SET statements of a script. */
#pragma once

#include "myhaul/sql/lexer.h"

/* The variables of a session, as far as its SET statements tell them. */
typedef struct MhVariables MhVariables;

MhVariables *mh_variables_new(void);
/* `name` is in lower case, and begins with @ for a user's variable. NULL stands for the server's default. */
const char *mh_variables_get(const MhVariables *self, const char *name);
/* `lexer` is past the word SET. Returns FALSE unless it gave only constants or other variables to variables of the
 * session. Adds the names of those that it set to `names`, unless that is NULL. */
gboolean mh_variables_set(MhVariables *self, MhLexer lexer, GPtrArray *names);
void mh_variables_free(MhVariables *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhVariables, mh_variables_free)
