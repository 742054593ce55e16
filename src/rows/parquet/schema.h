/* The Parquet type of each column, as docs/parquet.md lists them. It follows from the catalog alone, so all chunks of a
 * table have one schema, and a reader knows it before it has seen the footer. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_WIDE_DECIMAL_SIZE 16

typedef enum {
    MH_PARQUET_INTEGER,
    MH_PARQUET_YEAR,
    MH_PARQUET_DECIMAL,
    MH_PARQUET_DATE,
    MH_PARQUET_DATETIME,
    MH_PARQUET_TIME,
    MH_PARQUET_FLOAT,
    MH_PARQUET_DOUBLE,
    /* A value of the kinds above is held as a 64-bit number, and one of those below as bytes. */
    MH_PARQUET_WIDE_DECIMAL,
    MH_PARQUET_TEXT,
    MH_PARQUET_JSON,
    MH_PARQUET_LATIN1,
    MH_PARQUET_BYTES,
} MhParquetKind;

typedef struct {
    MhParquetKind kind;
    guint size;  /* of a stored value; 0 if it varies */
    guint scale; /* the digits after the point in a value's text */
    guint precision;
    guint bits;      /* of an integer */
    gboolean is_utc; /* of a DATETIME */
    /* A whole number lies between -`most_negative` and `most_positive`. */
    guint64 most_negative;
    guint64 most_positive;
    MhEncoding encoding;
    char *name;
} MhParquetField;

typedef struct {
    guint count; /* the table's columns, and after them the companion */
    MhParquetField *fields;
} MhParquetSchema;

MhParquetSchema *mh_parquet_schema_new(const MhObject *table);
void mh_parquet_schema_free(MhParquetSchema *self);

static inline gboolean
mh_parquet_holds_numbers(const MhParquetField *field)
{
    return field->kind < MH_PARQUET_WIDE_DECIMAL;
}

static inline gboolean
mh_parquet_holds_floats(const MhParquetField *field)
{
    return field->kind == MH_PARQUET_FLOAT || field->kind == MH_PARQUET_DOUBLE;
}

static inline gboolean
mh_parquet_holds_text(const MhParquetField *field)
{
    return field->kind >= MH_PARQUET_TEXT && field->kind <= MH_PARQUET_LATIN1;
}

/* Whether a DATETIME counts milliseconds, and not microseconds. */
static inline gboolean
mh_parquet_counts_millis(const MhParquetField *field)
{
    return field->scale <= 3;
}

static inline guint64
mh_power_of_ten(guint exponent)
{
    /* clang-format off */
    static const guint64 powers[] = {
        1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000,
        1000000000000, 10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000,
        1000000000000000000,
    };
    /* clang-format on */
    return powers[exponent];
}

#define MH_SECONDS_PER_DAY 86400
/* From 0001-01-01 to 1970-01-01, and from there to 9999-12-31. */
#define MH_DAYS_BEFORE_1970 719162
#define MH_LAST_DAY 2932896

/* In a chunk, a row group ends with the row that takes it to this size, or at mh_parquet_group_rows(). */
#define MH_PARQUET_GROUP_SIZE ((guint64)4 * 1024 * 1024)

guint mh_parquet_group_rows(const MhParquetSchema *self);

/* What a row with this many bytes of values counts for: about the length of its TSV. */
static inline guint64
mh_parquet_row_size(const MhParquetSchema *self, guint64 value_bytes)
{
    return value_bytes + MAX(self->count - 1, 1);
}
