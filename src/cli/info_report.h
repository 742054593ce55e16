/* What a dump holds, for people and for scripts. The caller owns each result. */
#pragma once

#include "myhaul/archive.h"

char *mh_info_report_text(const MhArchive *archive);
char *mh_info_report_json(const MhArchive *archive);
