/* The rows of the table in export.c. */
#pragma once

#include "myhaul/layout/export.h"

/* SQL for the mysql client. If it is abandoned, it ends in a syntax error. */
MhConsumer *mh_script_writer_new(const MhExportOptions *options);
/* The one selected table as RFC 4180 CSV, with a header. */
MhConsumer *mh_csv_writer_new(const MhExportOptions *options);
