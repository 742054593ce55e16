/* The command line, as settings. */
#pragma once

#include "setting.h"

/* Reads `argv`, whose first element is the command's name, and wipes any password from it. It uses getopt's state, so
 * call it while there is only one thread. For a command that runs a program, `program` gets the words after "--", if
 * any. */
gboolean mh_arguments_read(char **argv, const MhCommand *command, GPtrArray *settings, GStrv *program, GError **error);
/* Overwrites the last `length` bytes of `word`, which is what ps shows. */
void mh_wipe_tail(char *word, gsize length);
