/* The target's settings that would change or refuse a definition, and that the load's session could not turn off. */
#pragma once

#include "load/loader.h"

gboolean mh_check_settings(MhLoader *loader, GError **error);
