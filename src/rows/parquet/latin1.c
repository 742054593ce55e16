#include "latin1.h"

#define FIRST_MOVED 0x80

/* Where it differs from ISO 8859-1. */
static const guint16 moved[] = {
    0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
    0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
    0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178,
};

char *
mh_latin1_to_utf8(char *out, const char *in, gsize length)
{
    for (gsize i = 0; i < length; i++) {
        guint byte = (guint8)in[i];
        if (byte < FIRST_MOVED)
            *out++ = in[i];
        else
            out += g_unichar_to_utf8(byte - FIRST_MOVED < G_N_ELEMENTS(moved) ? moved[byte - FIRST_MOVED] : byte, out);
    }
    return out;
}

static int
byte_of(gunichar letter)
{
    if (letter >= FIRST_MOVED + G_N_ELEMENTS(moved) && letter <= 0xff)
        return (int)letter;
    for (guint i = 0; i < G_N_ELEMENTS(moved); i++)
        if (moved[i] == letter)
            return FIRST_MOVED + (int)i;
    return -1;
}

char *
mh_latin1_from_utf8(char *out, const char *in, gsize length)
{
    for (const char *end = in + length; in < end;) {
        if ((guint8)*in < FIRST_MOVED) {
            *out++ = *in++;
            continue;
        }
        int byte = byte_of(g_utf8_get_char_validated(in, end - in));
        if (byte < 0)
            return NULL;
        in = g_utf8_next_char(in);
        *out++ = (char)byte;
    }
    return out;
}
