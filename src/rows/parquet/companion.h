/* The last column of each file. For each value of a row that its own column cannot give back byte for byte, it has
 * "POSITION:LENGTH:BYTES;". */
#pragma once

#include "schema.h"

/* What it adds to the bytes of a value, at most. */
#define MH_COMPANION_OVERHEAD 24

/* `position` counts from 0. */
void mh_companion_append(GString *out, guint position, MhValue value);
/* Puts the values of `entries` in their places in `row`. Fails on any that no row may hold. */
gboolean mh_companion_apply(const MhParquetSchema *schema, MhValue entries, MhValue *row);
