/* The command line, as settings. */
#pragma once

#include "setting.h"

/* Reads `argv`, whose first element is the command's name, and wipes any password from it. It uses getopt's state, so
 * call it while there is only one thread. */
gboolean mh_arguments_read(char **argv, const MhCommand *command, GPtrArray *settings, GError **error);
