/* The types of column that a tablespace can be built with. */
#pragma once

#include "myhaul/model/catalog.h"
#include "myhaul/sql/table/table_def.h"

/* Whether values that are carried as `carried` can be stored in this column. */
gboolean mh_innodb_can_store(const MhColumn *carried, const MhColumnDef *column);
/* Whether its values can be put in order, given the weights of its collation if it has one. */
gboolean mh_innodb_can_order(const MhColumnDef *column);
