/* Finds the values that LOAD DATA or a plain literal does not restore. */
#pragma once

#include "myhaul/model/chunk.h"

gboolean mh_column_is_geometry(const MhColumn *column);
/* MariaDB leaves such values when a NOT NULL column is added. They are no geometry, and have no literal. */
gboolean mh_value_is_empty_geometry(const MhColumn *column, MhValue value);

/* The positions (guint) of the columns in which a value can make its row a special one. */
GArray *mh_special_columns_find(const MhObject *table);
/* Adds to the chunk's `special` what the row has at those positions. */
void mh_chunk_note_special_row(MhChunk *chunk, const GArray *positions, const MhValue *row);
