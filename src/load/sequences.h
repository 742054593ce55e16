#pragma once

#include "loader.h"

/* Adds an obstacle for each sequence that is behind the rows, and that the load cannot move. */
gboolean mh_check_sequences(MhLoader *loader, GError **error);
/* Rows that come without their sequence move it on, as they would an AUTO_INCREMENT. Call it once they are in. */
gboolean mh_advance_sequences(const MhLoader *loader, GError **error);
