/* Spatial reference systems as data and as SQL. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_REFERENCE_SYSTEMS_TABLE "information_schema.ST_SPATIAL_REFERENCE_SYSTEMS"
#define MH_STANDARD_ORGANIZATION "EPSG"
#define MH_LAST_STANDARD_SRID 32767

/* Whether it is one of the EPSG's, most of which a server brings along. */
gboolean mh_reference_system_is_standard(const MhReferenceSystem *self);
/* The first of these MhObjects that uses it, or NULL. */
const MhObject *mh_reference_system_find_user(const MhReferenceSystem *self, const GPtrArray *objects);
/* Leaves the catalog only those that its objects use. */
void mh_catalog_narrow_reference_systems(MhCatalog *catalog);
/* Creates it, unless its number is taken. The caller owns the result. */
char *mh_reference_system_statement(const MhReferenceSystem *self);
