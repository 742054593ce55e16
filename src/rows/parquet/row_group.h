/* The rows that have not been written yet, turned into columns of typed values. */
#pragma once

#include "schema.h"

typedef struct {
    MhParquetField field;
    guint count;      /* of its values, which leave out NULL */
    guint64 *numbers; /* the values, or the lengths of those in `bytes` */
    GString *bytes;
    guint8 *nulls; /* a bit for each row */
} MhParquetColumn;

typedef struct {
    guint rows;
    guint most_rows;
    guint count;
    MhParquetColumn *columns;
} MhRowGroup;

/* Borrows `schema`. */
MhRowGroup *mh_row_group_new(const MhParquetSchema *schema, guint most_rows);
/* Returns the bytes of the row's values. */
guint64 mh_row_group_add(MhRowGroup *self, const MhValue *row);
void mh_row_group_empty(MhRowGroup *self);
void mh_row_group_free(MhRowGroup *self);
