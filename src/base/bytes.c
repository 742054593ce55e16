#include "myhaul/base/bytes.h"

#include "myhaul/base/blocks.h"

#define TENS(tens) tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
const char mh_digit_pairs[] =
    TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5") TENS("6") TENS("7") TENS("8") TENS("9");

char *
mh_hex_write(char *out, const void *data, gsize length)
{
    static const char digits[] = "0123456789abcdef";
    const guint8 *bytes = data;
    for (gsize i = 0; i < length; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    return out;
}

void
mh_hex_append(GString *out, const void *data, gsize length)
{
    mh_string_advance(out, mh_hex_write(mh_string_reserve(out, 2 * length), data, length));
}

gboolean
mh_hex_read(char *out, const char *hex, gsize length)
{
    if (length % 2 != 0)
        return FALSE;
    for (gsize i = 0; i < length; i += 2) {
        int high = g_ascii_xdigit_value(hex[i]);
        int low = g_ascii_xdigit_value(hex[i + 1]);
        if (high < 0 || low < 0)
            return FALSE;
        *out++ = (char)(high << 4 | low);
    }
    return TRUE;
}

GString *
mh_hex_decode(const char *hex)
{
    g_autoptr(GString) bytes = g_string_new(hex);
    if (!mh_hex_read(bytes->str, bytes->str, bytes->len))
        return NULL;
    g_string_truncate(bytes, bytes->len / 2);
    return g_steal_pointer(&bytes);
}

gboolean
mh_is_ascii(const char *data, gsize length)
{
    if (length <= sizeof(MhBlock))
        return length == 0 || mh_block_bits(mh_block_gather(data, length)) == 0;
    MhBlock seen = mh_block_load(data + length - sizeof seen);
    for (gsize i = 0; i + sizeof seen < length; i += sizeof seen)
        seen |= mh_block_load(data + i);
    return mh_block_bits(seen) == 0;
}

/* g_utf8_validate() rejects NUL, which a value may hold. */
gboolean
mh_is_utf8(const char *data, gsize length)
{
    for (const char *stop = NULL; !g_utf8_validate_len(data, length, &stop); data = stop + 1) {
        if (*stop != '\0')
            return FALSE;
        length -= (gsize)(stop - data) + 1;
    }
    return TRUE;
}

gboolean
mh_is_word(const char *text, const char *others)
{
    for (const char *c = text; *c != '\0'; c++)
        if (!g_ascii_isalnum(*c) && strchr(others, *c) == NULL)
            return FALSE;
    return *text != '\0';
}

int
mh_name_index(const char *const *names, const char *name)
{
    for (int i = 0; name != NULL && names[i] != NULL; i++)
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    return -1;
}

gboolean
mh_strings_contain(const GPtrArray *strings, const char *text)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)strings, text, g_str_equal, NULL);
}

int
mh_compare_strings(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void
mh_string_free(gpointer string)
{
    g_string_free(string, TRUE);
}

gboolean
mh_equal_but_for_case(const char *one, const char *other)
{
    if (!g_utf8_validate(one, -1, NULL) || !g_utf8_validate(other, -1, NULL))
        return FALSE;
    for (; *one != '\0' && *other != '\0'; one = g_utf8_next_char(one), other = g_utf8_next_char(other))
        if (g_unichar_tolower(g_utf8_get_char(one)) != g_unichar_tolower(g_utf8_get_char(other)))
            return FALSE;
    return *one == *other;
}

gboolean
mh_like_matches(const char *pattern, const char *name)
{
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *c = pattern; *c != '\0'; c++) {
        if (*c == '\\' && c[1] != '\0')
            g_string_append_c(glob, *++c);
        else
            g_string_append_c(glob, *c == '%' ? '*' : *c == '_' ? '?' : *c);
    }
    return strcmp(pattern, name) == 0 || g_pattern_match_simple(glob->str, name);
}

GString *
mh_string_shrink(GString *self)
{
    /* A realloc() would leave a hole that is too small for the next string that grows. */
    g_autofree char *roomy = self->str;
    self->allocated_len = self->len + 1;
    self->str = g_memdup2(roomy, self->allocated_len);
    return self;
}
