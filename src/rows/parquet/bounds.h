/* The least and the greatest value of a column in a row group. Readers skip groups by them, so a bound that is too
 * tight makes queries lose rows. */
#pragma once

#include "schema.h"

#define MH_LONGEST_BOUND 64

typedef struct {
    gboolean is_known;
    gboolean is_exact; /* it is one of the values */
    guint length;
    char bytes[MH_LONGEST_BOUND + 8]; /* as PLAIN has them, less a string's length */
} MhParquetBound;

typedef struct {
    MhParquetBound least;
    MhParquetBound greatest;
} MhParquetBounds;

/* Each takes at least one value. Strings are followed by MH_PARQUET_SLACK bytes. */
MhParquetBounds mh_bounds_of_numbers(const MhParquetField *field, const guint64 *numbers, guint count);
MhParquetBounds mh_bounds_of_strings(const MhParquetField *field, const MhValue *strings, guint count);
/* For strings that lie one after the other. */
MhParquetBounds mh_bounds_of_joined(const MhParquetField *field, const char *data, const guint64 *lengths, guint count);
