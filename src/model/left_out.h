/* What filters have left out, of which a replica has to be told. */
#pragma once

#include "myhaul/model/catalog.h"

/* Adds to `is_partial` and `left_out` of each database that is `kept`. Returns whether one of `all` is not kept. */
gboolean mh_note_left_out(const GPtrArray *all, const GPtrArray *kept, gboolean with_views);
