/* Tells what an input is: the layout of a folder by its files, and the kind of a stream by its first bytes. */
#pragma once

#include "myhaul/io/storage.h"
#include "myhaul/model/catalog.h"

/* What no layout claims counts as native, whose reader then says what is missing. May set the storage's `folder`. */
gboolean mh_detect_layout(MhStorage *storage, MhLayout *layout, GError **error);

typedef enum {
    MH_STREAM_TAR,
    MH_STREAM_MYDUMPER,
    MH_STREAM_UTF16,
    MH_STREAM_JSON,
    MH_STREAM_PARQUET,
    MH_STREAM_SCRIPT, /* whatever is none of the others */
} MhStreamKind;

/* Takes over `in`, and returns it from its start, decompressed if it was compressed. */
MhSource *mh_detect_stream(MhSource *in, MhStreamKind *kind, gboolean *is_compressed, GError **error);
