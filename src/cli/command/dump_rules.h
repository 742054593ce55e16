/* Only a dump applies per-table rules. A command that hands on the rows of one must not pass over them. */
#pragma once

#include "cli/options/config.h"

/* Fails with MH_ERROR_USAGE unless the dump was made under the rules of `config`, as far as they concern the selected
 * tables. `whole` is all of the dump. */
gboolean mh_dump_rules_check(const MhConfig *config, const MhCatalog *whole, const MhCatalog *selected, GError **error);
/* For what has no record of its rules: fails if there is any. */
gboolean mh_dump_rules_refuse(const MhConfig *config, const char *subject, GError **error);
