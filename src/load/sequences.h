#pragma once

#include "loader.h"

/* Rows that come without their sequence move it on, as they would an AUTO_INCREMENT. Call it once they are in. */
gboolean mh_advance_sequences(const MhLoader *loader, GError **error);
