/* The keyed mask: a permutation that keeps a value's shape, so that equal values stay equal and others distinct. Its
 * results must never change, since users join copies that were masked on different days. */
#pragma once

#include <glib.h>

/* Each replaces `text`. An integer keeps its sign and its number of bits, so that it fits any type that it did. */
void mh_keyed_integer(const GHmac *key, GString *text);
/* UTF-8. Digits stay digits, and letters stay letters of the same case. A UUID stays one. */
void mh_keyed_text(const GHmac *key, GString *text);
void mh_keyed_bytes(const GHmac *key, GString *text);
