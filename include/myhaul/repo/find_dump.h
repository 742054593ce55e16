/* Which dump a command reads, where a location may hold one dump or a repository of them. */
#pragma once

#include "myhaul/repo/repository.h"

/* Opens the dump, or a repository's newest backup from before a time. `before` is as the user typed it, or NULL. */
MhStorage *mh_choose_dump(MhStore *store, const char *before, const MhRun *run, GError **error);
