/* The row digest, as docs/format.md defines it. */
#pragma once

#include "myhaul/model/chunk.h"

/* Adds a row to a checksum. `scratch` is reused from row to row. */
void mh_checksum_add(MhChecksum *self, const MhValue *row, guint count, GString *scratch);
