/* What -o or -d names, and the keys that go with it. */
#pragma once

#include "config.h"

#include "myhaul/repository.h"

MhStore *mh_place_open(const MhConfig *config, const MhRun *run, GError **error);
/* The dump in `store`, or the backup that the options choose if it is a repository, with the keys of --identity. */
MhStorage *mh_place_choose_dump(const MhConfig *config, MhStore *store, const MhRun *run, GError **error);
/* Both steps. */
MhStorage *mh_place_open_dump(const MhConfig *config, const MhRun *run, GError **error);
/* `*keys` is NULL without --encrypt-to. */
gboolean mh_place_read_recipients(const MhConfig *config, MhKeys **keys, GError **error);
