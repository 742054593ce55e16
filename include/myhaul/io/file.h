/* Streams over a file descriptor: a file, or a pipe whose other end may stall for any time. */
#pragma once

#include "myhaul/io/stream.h"

/* These take over `fd`. `label` names the file in messages. */
MhSink *mh_file_sink_new(int fd, const char *label);
MhSource *mh_file_source_new(int fd);

/* Cancelling ends a wait for the other end. The sink borrows `fd`, which is standard output. The source takes it. */
MhSink *mh_pipe_sink_new(int fd, GCancellable *cancellable);
MhSource *mh_pipe_source_new(int fd, GCancellable *cancellable);
