/* mydumper's and myloader's command lines, translated into those of dump and load. */
#pragma once

#include "cli/command/commands.h"

/* NULL unless that is one of their names. */
const MhCommand *mh_compat_command(const char *name);
/* As mh_config_new(). `words` follow the program's name. */
MhConfig *mh_compat_config_new(const MhCommand *command, char **words, char **environment, const char *system_directory,
                               GError **error);

/* The caller owns these. */
char *mh_compat_help(const MhCommand *command);
char *mh_compat_version(const MhCommand *command);
char *mh_compat_markdown(void);
char *mh_compat_roff(void);
