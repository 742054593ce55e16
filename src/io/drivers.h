/* The storage drivers. */
#pragma once

#include "myhaul/storage.h"

MhStorage *mh_directory_new_for_writing(const char *path, GError **error);
gboolean mh_directory_probe(const char *path, guint64 *free_bytes, GError **error);
MhStorage *mh_directory_new_for_reading(const char *path, GError **error);

/* Streams over an open file, which they take over. `label` names it in messages about writing. */
MhSink *mh_file_sink_new(int fd, const char *label);
MhSource *mh_file_source_new(int fd);
