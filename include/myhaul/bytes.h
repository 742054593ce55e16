/* Small operations on bytes. */
#pragma once

#include <glib.h>

#define MH_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Makes room for `length` more bytes and returns where they go. mh_string_advance() then takes them in. */
static inline char *
mh_string_reserve(GString *string, gsize length)
{
    if (G_UNLIKELY(string->allocated_len - string->len <= length)) {
        gsize used = string->len;
        g_string_set_size(string, used + length);
        string->len = used;
    }
    return string->str + string->len;
}

static inline void
mh_string_advance(GString *string, char *end)
{
    *end = '\0';
    string->len = (gsize)(end - string->str);
}

/* Writes 2 * `length` lower-case digits and returns their end. */
char *mh_hex_write(char *out, const void *data, gsize length);
void mh_hex_append(GString *out, const void *data, gsize length);
/* Writes `length` / 2 bytes; `out` may be `hex`. Fails on an odd length or a character that is no digit. */
gboolean mh_hex_read(char *out, const char *hex, gsize length);
/* NULL if `hex` is not hex. */
GString *mh_hex_decode(const char *hex);

/* Writes at most 20 digits and returns their end. */
char *mh_decimal_write(char *out, guint64 value);

gboolean mh_is_ascii(const char *data, gsize length);
/* Whether `text` is not empty and holds only letters, digits and characters of `others`. */
gboolean mh_is_word(const char *text, const char *others);
/* The place of `name` in a list ended by NULL, ignoring case, or -1. */
int mh_name_index(const char *const *names, const char *name);
/* With the wildcards of LIKE, and heeding case. */
gboolean mh_like_matches(const char *pattern, const char *name);
/* For sorting a GPtrArray of strings. */
int mh_compare_strings(gconstpointer a, gconstpointer b);
/* g_string_free(), as a GDestroyNotify. */
void mh_string_free(gpointer string);
