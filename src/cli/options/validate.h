/* Checks the stored settings against each other, and derives the rest of the configuration from them. */
#pragma once

#include "option_file.h"

gboolean mh_config_validate(MhConfig *self, const MhOptionFiles *files, GError **error);
