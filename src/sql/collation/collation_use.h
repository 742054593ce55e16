/* Follows a string outwards through the calls around it, to find what depends on its collation. What is not understood
 * is taken to depend on it. */
#pragma once

#include "myhaul/sql/collation/collations.h"
#include "token_list.h"

/* Whether a string starts at this token with a prefix that names its character set. */
gboolean mh_token_is_introducer(const MhTokenList *tokens, int at);
/* Sets the site's `use` and `column`, for the expression from token `first` to token `last`. */
void mh_collation_site_find_use(MhCollationSite *site, const MhTokenList *tokens, int first, int last,
                                MhObjectKind kind);
