#pragma once

#include "myhaul/innodb/builder.h"

gboolean mh_weights_pad(const MhWeights *self);
/* Appends bytes that compare as the well-formed text does, and that begin no other text's. Without `self`, the text is
 * bytes. */
gboolean mh_weights_append_key(MhWeights *self, MhValue text, GString *key, GError **error);
