/* What load and verify do with an SQL script. */
#pragma once

#include "input.h"

gboolean mh_script_command_load(const MhConfig *config, MhInput *input, GError **error);
gboolean mh_script_command_verify(const MhConfig *config, MhInput *input, GError **error);
