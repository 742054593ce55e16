/* The options of a connection, from the environment. */
#pragma once

#include "option_file.h"

/* Adds the table's defaults, the mysql client's variables, those named MYHAUL_OPTION, and MYHAUL_TARGET_OPTION and the
 * like for each endpoint that is not NULL. Adds a warning for each variable that only looks like one of those. */
gboolean mh_variables_read(const MhOptionFiles *files, char **environment, GError **error);
/* Fails if a variable is named after an option of the command that only the command line or a file can give, and
 * neither does: MYHAUL_ENCRYPT_TO must not lead to a backup in the clear. */
gboolean mh_variables_check_ignored(GPtrArray *settings, const MhCommand *command, char **environment, GError **error);
