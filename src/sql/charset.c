#include "myhaul/sql/charset.h"
#include "myhaul/base/bytes.h"

gboolean
mh_charset_is_utf8(const char *charset)
{
    static const char *const names[] = { "utf8mb4", "utf8mb3", "utf8", NULL };
    return mh_name_index(names, charset) >= 0;
}

/* A character set that is not listed has the same name in iconv, or is unknown to it. */
static const char *
iconv_name(const char *charset)
{
    static const char *const names[][2] = {
        { "latin1", "CP1252" },
        { "latin2", "ISO-8859-2" },
        { "latin5", "ISO-8859-9" },
        { "latin7", "ISO-8859-13" },
        { "greek", "ISO-8859-7" },
        { "hebrew", "ISO-8859-8" },
        { "koi8r", "KOI8-R" },
        { "koi8u", "KOI8-U" },
        { "sjis", "CP932" },
        { "ujis", "EUC-JP" },
        { "eucjpms", "EUC-JP-MS" },
        { "euckr", "CP949" },
        { "tis620", "TIS-620" },
        { "ucs2", "UCS-2BE" },
        { "utf16", "UTF-16BE" },
        { "utf16le", "UTF-16LE" },
        { "utf32", "UTF-32BE" },
        { "macroman", "MACINTOSH" },
        { "macce", "MAC-CENTRALEUROPE" },
        { "armscii8", "ARMSCII-8" },
        { "hp8", "HP-ROMAN8" },
        { "dec8", "DEC-MCS" },
        { "geostd8", "GEORGIAN-PS" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(names[i][0], charset) == 0)
            return names[i][1];
    return charset;
}

static gboolean
convert(const char *from, const char *to, const char *data, gsize length, GString *out)
{
    gsize taken = 0;
    gsize written = 0;
    g_autofree char *converted = g_convert(data, (gssize)length, to, from, &taken, &written, NULL);
    if (converted == NULL || taken != length)
        return FALSE;
    g_string_append_len(out, converted, (gssize)written);
    return TRUE;
}

static gboolean
needs_no_conversion(const char *charset, const char *data, gsize length)
{
    static const char *const unlike_ascii[] = { "ucs2", "utf16", "utf16le", "utf32", "swe7", NULL };
    return charset == NULL || mh_charset_is_utf8(charset) || strcmp(charset, "binary") == 0 ||
           (mh_name_index(unlike_ascii, charset) < 0 && mh_is_ascii(data, length));
}

gboolean
mh_charset_decode(const char *charset, const char *data, gsize length, GString *out)
{
    if (needs_no_conversion(charset, data, length)) {
        g_string_append_len(out, data, (gssize)length);
        return mh_is_utf8(data, length);
    }
    if (convert(iconv_name(charset), "UTF-8", data, length, out))
        return TRUE;
    if (strcmp(charset, "latin1") != 0)
        return FALSE;
    /* The five bytes that CP1252 leaves out stand for the control characters of their own numbers. */
    for (gsize i = 0; i < length; i++)
        if (!convert("CP1252", "UTF-8", data + i, 1, out))
            g_string_append_unichar(out, (guchar)data[i]);
    return TRUE;
}

/* Goes character by character, since iconv lacks five characters of the servers' latin1, and is slow to open. */
static gboolean
encode_latin1(const char *utf8, gsize length, GString *out)
{
    for (const char *c = utf8; c < utf8 + length; c = g_utf8_next_char(c)) {
        gunichar letter = g_utf8_get_char(c);
        if (letter < 0x80 ||
            (letter <= 0xff && (letter >= 0xa0 || strchr("\x81\x8d\x8f\x90\x9d", (int)letter) != NULL)))
            g_string_append_c(out, (char)letter);
        else if (!convert("UTF-8", "CP1252", c, (gsize)(g_utf8_next_char(c) - c), out))
            return FALSE;
    }
    return TRUE;
}

static gboolean
encode(const char *charset, const char *utf8, gsize length, GString *out)
{
    if (needs_no_conversion(charset, utf8, length)) {
        g_string_append_len(out, utf8, (gssize)length);
        return TRUE;
    }
    return strcmp(charset, "latin1") == 0 ? mh_is_utf8(utf8, length) && encode_latin1(utf8, length, out)
                                          : convert("UTF-8", iconv_name(charset), utf8, length, out);
}

gboolean
mh_charset_encode(const char *charset, const char *utf8, GString *out)
{
    return encode(charset, utf8, strlen(utf8), out);
}

gboolean
mh_charset_convert(const char *from, const char *to, const char *data, gsize length, GString *out)
{
    if (mh_charset_is_utf8(from))
        return encode(to, data, length, out);
    g_autoptr(GString) utf8 = g_string_new(NULL);
    return mh_charset_decode(from, data, length, utf8) && encode(to, utf8->str, utf8->len, out);
}
