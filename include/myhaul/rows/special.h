/* Finds the values that LOAD DATA or a plain literal does not restore. */
#pragma once

#include "myhaul/model/catalog.h"

gboolean mh_column_is_geometry(const MhColumn *column);
/* MariaDB leaves such values when a NOT NULL column is added. They are no geometry, and have no literal. */
gboolean mh_value_is_empty_geometry(const MhColumn *column, MhValue value);

/* The columns of a table in which a value can make its row a special one. */
typedef struct MhSpecialColumns MhSpecialColumns;

MhSpecialColumns *mh_special_columns_new(const MhObject *table);
/* Adds to `found` what the row has. */
void mh_special_columns_examine(const MhSpecialColumns *self, const MhValue *row, MhSpecialRows *found);
void mh_special_columns_free(MhSpecialColumns *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSpecialColumns, mh_special_columns_free)
