/* Standard output, where a write that fails is an error. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/io/stream.h"

gboolean mh_output_print(const char *text, GError **error);
MhSink *mh_output_sink_new(void);
