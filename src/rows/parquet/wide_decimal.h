/* A DECIMAL of 19 to 38 digits, which Parquet stores as a big-endian integer of MH_WIDE_DECIMAL_SIZE bytes. */
#pragma once

#include "schema.h"

/* Takes only the text that the next function gives back. */
gboolean mh_wide_decimal_parse(const MhParquetField *field, MhValue text, char *out);
/* Takes any bytes, and returns the end of the text. `out` needs MH_PARQUET_TEXT_SIZE bytes. */
char *mh_wide_decimal_print(char *out, const MhParquetField *field, const char *stored);
