/* Parquet's encodings of a page's numbers and NULLs. A reader takes only what its writer writes, and its input must be
 * followed by MH_PARQUET_SLACK bytes. `size` is that of the type: 4 or 8. */
#pragma once

#include "thrift.h"

/* Numbers are read in whole blocks, so an array that takes them needs this many more. */
#define MH_PARQUET_BLOCK 128

void mh_parquet_write_plain(GString *out, const guint64 *numbers, guint count, guint size);
gboolean mh_parquet_read_plain(MhParquetInput *in, guint64 *numbers, guint count, guint size);

/* DELTA_BINARY_PACKED, of at least one number. Of a 4-byte one, only the low half is read back right. */
void mh_parquet_write_deltas(GString *out, const guint64 *numbers, guint count, guint size);
gboolean mh_parquet_read_deltas(MhParquetInput *in, guint64 *numbers, guint count);

/* RLE_DICTIONARY: places in a dictionary of `entries`. */
void mh_parquet_write_indexes(GString *out, const guint64 *indexes, guint count, guint entries);
gboolean mh_parquet_read_indexes(MhParquetInput *in, guint64 *indexes, guint count, guint entries);

/* Definition levels, for `rows` of which `count` have values. `nulls` has a bit set for each of the others. */
void mh_parquet_write_levels(GString *out, const guint8 *nulls, guint rows, guint count);
/* `*present` gets a bitmap of the rows with values, within the input, or NULL if they are all or none. */
gboolean mh_parquet_read_levels(MhParquetInput *in, guint rows, const guint8 **present, guint *count);
