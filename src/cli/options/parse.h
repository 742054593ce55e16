/* Makes the configuration from the command line, the environment and the option files. */
#pragma once

#include "config.h"

/* Wipes any password from `argv`. `system_directory` is where the machine's option files are: "/etc". Fails with
 * MH_ERROR_USAGE. */
MhConfig *mh_config_new(char **argv, char **environment, const char *system_directory, GError **error);
