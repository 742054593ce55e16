/* Writes each column of a row group as one data page, after a dictionary if that makes it smaller. */
#pragma once

#include "metadata.h"
#include "myhaul/io/stream.h"
#include "row_group.h"

typedef struct MhParquetPages MhParquetPages;

/* Borrows `sink`, and begins the file. */
MhParquetPages *mh_parquet_pages_new(MhSink *sink, MhCompression compression, guint most_rows);
/* It spoils the column's bytes. */
gboolean mh_parquet_pages_add(MhParquetPages *self, MhParquetColumn *column, guint rows, MhColumnPages *pages,
                              GError **error);
/* Writes what it has buffered. */
gboolean mh_parquet_pages_flush(MhParquetPages *self, GError **error);
void mh_parquet_pages_free(MhParquetPages *self);
