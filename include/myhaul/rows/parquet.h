/* The row format parquet, as docs/parquet.md and docs/format.md define it. The first two fill in its MhRowFormat. */
#pragma once

#include "myhaul/rows/format.h"

MhRowWriter *mh_parquet_writer_new(const MhObject *table, MhCompression compression, MhSink *sink);
MhRowReader *mh_parquet_reader_new(const MhObject *table, MhCompression compression, MhSource *source,
                                   guint64 largest_row, guint64 bytes);

/* For one file with all the rows of a table, which it does not keep. Its row groups are larger than that reader takes.
 */
MhRowWriter *mh_parquet_table_writer_new(const MhObject *table, MhSink *sink);
