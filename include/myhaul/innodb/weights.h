/* The order of a collation in which a character weighs the same wherever it stands. Any thread may use it. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/model/catalog.h"

typedef struct MhWeights MhWeights;

/* Returns the WEIGHT_STRING of each of `texts`. Both hold GStrings. It may be called from several threads at once. */
typedef GPtrArray *(*MhWeighFunc)(gpointer data, const GPtrArray *texts, GError **error);

/* `charset` is UTF-8, or has one byte for each character. `weigh` is asked about characters as they turn up. */
MhWeights *mh_weights_new(const char *charset, gboolean pads, MhWeighFunc weigh, gpointer data, GError **error);
void mh_weights_free(MhWeights *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhWeights, mh_weights_free)

gboolean mh_weights_pad(const MhWeights *self);
/* Appends bytes that compare as the well-formed text does, and that begin no other text's. Without `self`, the text is
 * bytes. */
gboolean mh_weights_append_key(MhWeights *self, MhValue text, GString *key, GError **error);
