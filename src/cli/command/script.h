/* What load and verify do with an SQL script. */
#pragma once

#include "input.h"

gboolean mh_script_command(const MhConfig *config, MhInput *input, GError **error);
