/* Merges sorted stretches in bounded memory. */
#pragma once

#include "stretch.h"

/* Passes on the entries of all `sources`, an array of MhStretch that it uses up, in the order of their keys. If they
 * are too many for one pass, it takes more room in `spill` meanwhile. */
gboolean mh_merge(GArray *sources, MhSpill *spill, MhEntryFunc take, gpointer data, GCancellable *cancellable,
                  GError **error);
