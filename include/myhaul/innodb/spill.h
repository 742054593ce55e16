/* Where the builders of one table keep the entries that wait to be merged. Any thread may call. */
#pragma once

#include "myhaul/base/error.h"

typedef struct MhSpill MhSpill;

/* Its one file has no name, and lies on the file system of `directory`. */
MhSpill *mh_spill_new(int directory, GError **error);
void mh_spill_free(MhSpill *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhSpill, mh_spill_free)
