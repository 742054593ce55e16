/* Removes backups, and what unfinished runs have left, from a repository that is locked. */
#pragma once

#include "myhaul/repo/repository.h"

gboolean mh_repository_remove_unfinished(MhRepository *self, GError **error);
/* Checks the hashes of the newest backup, unless this run has made it, or `reasons` keep all. It needs no lock. */
gboolean mh_repository_check_newest(MhRepository *self, const GPtrArray *reasons, GError **error);
/* Makes that check, and removes the backups for which mh_retention_reasons() has given no reason. */
gboolean mh_repository_prune(MhRepository *self, const GPtrArray *reasons, GError **error);
