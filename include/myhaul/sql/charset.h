/* Converts between the servers' character sets and UTF-8, for the few places where no server can do it. */
#pragma once

#include <glib.h>

gboolean mh_charset_is_utf8(const char *charset);
/* These two take a server's name for a character set, or NULL for UTF-8, and append to `out`. They fail on what has no
 * exact match. */
gboolean mh_charset_decode(const char *charset, const char *data, gsize length, GString *out);
gboolean mh_charset_encode(const char *charset, const char *utf8, GString *out);
/* Both steps, for text that may hold NUL. */
gboolean mh_charset_convert(const char *from, const char *to, const char *data, gsize length, GString *out);
