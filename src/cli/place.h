/* What -o or -d names, and the keys that go with it. */
#pragma once

#include "config.h"

#include "myhaul/repository.h"

MhStore *mh_place_open(const MhConfig *config, const MhRun *run, GError **error);
/* The same, or a saved tar file. */
MhStore *mh_place_open_to_read(const MhConfig *config, const MhRun *run, GError **error);
/* Whether it is standard input, or a pipe with a name. */
gboolean mh_place_is_stream(const MhConfig *config);
/* Reads such a stream up to its first rows. The caller frees `*memory` after the archive. */
MhArchive *mh_place_open_stream(const MhConfig *config, MhStorage **memory, const MhRun *run, GError **error);
/* The dump in `store`, or the backup that the options choose if it is a repository, with the keys of --identity. */
MhStorage *mh_place_choose_dump(const MhConfig *config, MhStore *store, const MhRun *run, GError **error);
/* Both steps. */
MhStorage *mh_place_open_dump(const MhConfig *config, const MhRun *run, GError **error);
/* `*keys` is NULL without --encrypt-to. */
gboolean mh_place_read_recipients(const MhConfig *config, MhKeys **keys, GError **error);
