/* Variables of the environment. One that is empty counts as not set. */
#pragma once

#include "myhaul/base/error.h"

/* NULL for one that is not set, or for no name. */
const char *mh_environment_find(char **environment, const char *name);
/* The variable, or else the one line of the file that NAME_FILE names, as container runtimes hand out secrets.
 * `*value` is the caller's, and NULL if neither is set. Fails with MH_ERROR_USAGE. */
gboolean mh_environment_read(char **environment, const char *name, char **value, GError **error);
