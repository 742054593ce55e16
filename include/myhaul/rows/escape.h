/* Escaping, the hot loop of a dump. */
#pragma once

#include <glib.h>

#define MH_MOST_SPECIALS 6

typedef struct {
    char prefix;
    char specials[MH_MOST_SPECIALS]; /* repeated to fill the array */
    char letters[256];               /* what follows the prefix in place of a byte; NUL for a plain byte */
} MhEscapes;

/* Returns the end of what it wrote. `out` needs room for 2 * `length` bytes. */
char *mh_escape(char *out, const char *in, gsize length, const MhEscapes *escapes);
/* The same, without vector instructions. */
char *mh_escape_portable(char *out, const char *in, gsize length, const MhEscapes *escapes);
