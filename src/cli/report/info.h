/* What a dump holds, for people and for scripts. The caller owns each result. */
#pragma once

#include "myhaul/layout/archive.h"

/* `archive` is NULL for a dump that is encrypted to a key which is not at hand. */
char *mh_info_report_text(const MhManifest *manifest, const MhArchive *archive);
char *mh_info_report_json(const MhManifest *manifest, const MhArchive *archive);
