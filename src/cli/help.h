/* Text made from the tables of commands and options. The caller owns each result. */
#pragma once

#include "commands.h"

/* Without a command, the list of commands. */
char *mh_help_text(const MhCommand *command);
/* The content of docs/options.md. */
char *mh_help_markdown(void);
