/* The masks that build a value from items: random_format and regex. They work on UTF-8. */
#pragma once

#include "prng.h"

/* The items in a function's arguments. They fail with MH_ERROR_USAGE. */
GPtrArray *mh_template_new_format(const char *arguments, GError **error);
GPtrArray *mh_template_new_regex(const char *arguments, GError **error);
gboolean mh_template_apply(const GPtrArray *items, MhPrng *prng, const GString *original, GString *result,
                           GError **error);

void mh_append_random(GString *out, MhPrng *prng, const char *alphabet, gsize length);
