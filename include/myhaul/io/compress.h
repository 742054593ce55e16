/* Filters that compress and decompress. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/model/catalog.h"

MhSink *mh_compress_sink_new(MhSink *next, MhCompression compression);
/* Fails with MH_ERROR_DAMAGED on data that is cut short or not in that format. */
MhSource *mh_decompress_source_new(MhSource *next, MhCompression compression);
/* ".zst", ".gz" or "" */
const char *mh_compression_suffix(MhCompression compression);
