/* The masks that build a value from items: random_format and regex. They work on UTF-8. */
#pragma once

#include "prng.h"

typedef struct MhTemplate MhTemplate;

/* From a function's arguments. They fail with MH_ERROR_USAGE. */
MhTemplate *mh_template_new_format(const char *arguments, GError **error);
MhTemplate *mh_template_new_regex(const char *arguments, GError **error);
gboolean mh_template_apply(const MhTemplate *self, MhPrng *prng, GString *text, GError **error);
void mh_template_free(MhTemplate *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTemplate, mh_template_free)

void mh_append_random(GString *out, MhPrng *prng, const char *alphabet, gsize length);
