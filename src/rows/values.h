/* What the decoder and the masks share. */
#pragma once

#include "myhaul/model/catalog.h"

/* Checks the text of a number or a time, and puts a float into `storage`. */
gboolean mh_value_parse(MhValue *value, MhEncoding encoding, guint64 *storage);
