/* The servers' latin1, in which each of the 256 bytes is one character of Unicode. sql/charset.h opens iconv for each
 * value, which is too slow for whole tables. */
#pragma once

#include <glib.h>

#define MH_LATIN1_GROWTH 3

/* Both return the end of what they wrote. */
char *mh_latin1_to_utf8(char *out, const char *in, gsize length);
/* `out` may be `in`, or lie before it. NULL for text that the function above does not write. */
char *mh_latin1_from_utf8(char *out, const char *in, gsize length);
