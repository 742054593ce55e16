/* The keys of the mysql clients' groups that are no options of ours, or are spelled otherwise. */
#pragma once

#include "setting.h"

/* `key` is in lower case, with dashes, and `*implied` is as for mh_option_find_spelling(). Returns one of our options,
 * one that only mh_stock_options_check() knows, or NULL for a key that has no bearing on us. */
const MhOption *mh_stock_option_find(const char *key, const char **implied);
/* Whether a key that is unknown may be about TLS all the same. */
gboolean mh_stock_key_is_of_tls(const char *key);
/* Fails if a setting asks of a connection what we cannot do. One that matters only to a script is left in
 * `config->script_refusal`. */
gboolean mh_stock_options_check(MhConfig *config, const GPtrArray *settings, GError **error);
