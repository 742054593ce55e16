/* From the dialect of the server that was dumped to that of the target. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/server/schema/features.h"

/* Makes the changes that alter no meaning and, if `allowed`, those that give the nearest equivalent. What is left is
 * added to each object's obstacles. */
gboolean mh_translate(MhCatalog *catalog, MhServer *target, gboolean allowed, MhLog *log, GError **error);
