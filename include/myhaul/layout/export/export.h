/* A dump as one stream, for other programs. Each consumer borrows what its options point to, and checks every chunk. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/model/consumer.h"

typedef struct {
    MhSink *out;
    gboolean replaces; /* a script drops what exists */
    MhLog *log;
    GCancellable *cancellable;
} MhExportOptions;

/* SQL for the mysql client. If it is abandoned, it ends in a syntax error. */
MhConsumer *mh_script_writer_new(const MhExportOptions *options);
/* The one selected table as RFC 4180 CSV, with a header. */
MhConsumer *mh_csv_writer_new(const MhExportOptions *options);
/* The one selected table as a Parquet file. If it is abandoned, the file has no footer. */
MhConsumer *mh_parquet_file_writer_new(const MhExportOptions *options);

typedef MhConsumer *(*MhExportFunc)(const MhExportOptions *options);

/* What makes the consumer for this format. NULL, with MH_ERROR_USAGE, if there is none. */
MhExportFunc mh_export_find(MhFormat format, GError **error);
