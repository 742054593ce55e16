/* The command line, as settings. */
#pragma once

#include "setting.h"

/* Reads `argv`, whose first element is the command's name, and wipes any password from it. For a command that runs a
 * program, `program` gets the words after "--", if any. */
gboolean mh_arguments_read(char **argv, const MhCommand *command, GPtrArray *settings, GStrv *program, GError **error);
/* Overwrites any password in the option's value, which ps would show. `value` may be NULL. */
void mh_option_wipe(const MhOption *option, char *value);
