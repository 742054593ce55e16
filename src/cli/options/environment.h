/* The options of a connection, from the environment. */
#pragma once

#include "option_file.h"

/* Adds the table's defaults, the mysql client's variables, and those named MYHAUL_OPTION. Adds a line to `warnings` for
 * each that only looks like one of those. */
gboolean mh_variables_read(GPtrArray *settings, char **environment, GPtrArray *warnings, GError **error);
/* Adds MYHAUL_TARGET_OPTION and the like to each endpoint that is not NULL. */
gboolean mh_variables_read_endpoints(GPtrArray *const endpoints[MH_ENDPOINTS], char **environment, GError **error);
/* Fails if a variable is named after an option of the command that only the command line or a file can give, and
 * neither does: MYHAUL_ENCRYPT_TO must not lead to a backup in the clear. */
gboolean mh_variables_check_ignored(GPtrArray *settings, const MhCommand *command, char **environment, GError **error);
