/* Single values: comparing them, and checking their text. */
#pragma once

#include "myhaul/model/catalog.h"

/* The protocol's limit. */
#define MH_LARGEST_ROW ((guint64)1 << 30)

/* It takes NULL, which equals only itself. */
gboolean mh_values_equal(MhValue one, MhValue other);
/* Checks the text of a number or a time, and puts a float into `storage`. */
gboolean mh_value_parse(MhValue *value, MhEncoding encoding, guint64 *storage);
