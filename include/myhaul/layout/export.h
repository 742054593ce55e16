/* A dump as one stream, for other programs. Each consumer borrows its arguments, and checks every chunk. */
#pragma once

#include "myhaul/base/log.h"
#include "myhaul/model/consumer.h"

/* SQL for the stock client. With `replace`, it drops what exists. If it is abandoned, it ends in a syntax error. */
MhConsumer *mh_script_writer_new(MhSink *out, gboolean replace, MhLog *log, GCancellable *cancellable);
/* The one selected table as RFC 4180 CSV, with a header. */
MhConsumer *mh_csv_writer_new(MhSink *out, MhLog *log, GCancellable *cancellable);
