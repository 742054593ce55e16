/* The order of a collation, from the weights that the server gives to each character. Any thread may use it. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/model/catalog.h"

typedef struct MhWeights MhWeights;

/* Returns the WEIGHT_STRING of each of `texts` at one level, counted from 0 among those that the collation compares.
 * Both lists hold GStrings. It may be called from several threads at once. */
typedef GPtrArray *(*MhWeighFunc)(gpointer data, guint level, const GPtrArray *texts, GError **error);

/* A collation in which a character weighs the same wherever it stands, unless it is part of a contraction. */
typedef struct {
    const char *name;
    const char *charset; /* UTF-8, or one that has one byte for each character */
    guint levels;        /* letters, then perhaps accents, and case */
    gboolean pads;       /* at the first level */
    gboolean pads_later_levels;
    gboolean contracts; /* it has the contractions of Unicode 14, and no others */
    MhWeighFunc weigh;  /* is asked about characters as they turn up */
    gpointer data;
} MhCollationRules;

/* Borrows what `rules` points to. */
MhWeights *mh_weights_new(const MhCollationRules *rules, GError **error);
void mh_weights_free(MhWeights *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhWeights, mh_weights_free)

const MhCollationRules *mh_weights_rules(const MhWeights *self);
/* Appends to `weights` the guint32s of the well-formed text at one level, as WEIGHT_STRING gives them. */
gboolean mh_weights_list(MhWeights *self, MhValue text, guint level, GArray *weights, GError **error);
/* Appends bytes that compare as the well-formed text does, and that begin no other text's. Without `self`, the text is
 * bytes. */
gboolean mh_weights_append_key(MhWeights *self, MhValue text, GString *key, GError **error);
