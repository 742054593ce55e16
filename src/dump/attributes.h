/* What the server keeps about the objects apart from their definitions, and what they need of the server. */
#pragma once

#include "myhaul/base/jobs.h"
#include "myhaul/model/selection.h"
#include "myhaul/snapshot/snapshot.h"

/* Adds histograms, spatial reference systems and loadable functions, once the rules have been applied to the tables.
 * It uses the snapshot's workers, through `jobs`. */
gboolean mh_attributes_read(MhCatalog *catalog, const MhSelection *selection, MhSnapshot *snapshot, MhJobs *jobs,
                            GError **error);
