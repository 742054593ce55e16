/* What a repository holds, for people and for scripts. The caller owns each result. */
#pragma once

#include "myhaul/repo/repository.h"

char *mh_repository_report_text(const MhRepository *repository);
char *mh_repository_report_json(const MhRepository *repository);
/* What pruning would do, given the reasons to keep each backup. */
char *mh_repository_report_plan(const MhRepository *repository, const GPtrArray *reasons);
