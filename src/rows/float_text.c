/* Floating-point numbers as text. printf would cost more than all the rest of a row. */
#include <math.h>

#include "myhaul/base/bytes.h"
#include "myhaul/rows/float_text.h"

/* A FLOAT is printed as the double that it widens to, since the shortest form of the largest one is out of range. */
static char *
write_slowly(char *out, double value)
{
    static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(out, MH_FLOAT_TEXT_SIZE - 1, formats[i], value);
        if (g_ascii_strtod(out, NULL) == value)
            break;
    }
    return out + strlen(out);
}

#ifdef __SIZEOF_INT128__

__extension__ typedef unsigned __int128 Wide;

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
/* Between these powers of two, all of the arithmetic below fits in 128 bits. */
#define LOWEST_POWER (-33)
#define HIGHEST_POWER 52

static guint64
power_of_five(int exponent)
{
    guint64 result = 1;
    for (guint64 square = 5; exponent > 0; exponent >>= 1, square *= square)
        result *= exponent & 1 ? square : 1;
    return result;
}

/* Writes digits / 10^decimals. */
static char *
write_positional(char *out, guint64 digits, int decimals)
{
    char *end = mh_decimal_write(out, digits);
    if (decimals <= 0)
        return (char *)memset(end, '0', (gsize)-decimals) - decimals;

    int length = (int)(end - out);
    if (length > decimals) {
        memmove(end - decimals + 1, end - decimals, (gsize)decimals);
        end[-decimals] = '.';
        return end + 1;
    }
    int lead = 2 + decimals - length;
    memmove(out + lead, out, (gsize)length);
    memset(out, '0', (gsize)lead);
    out[1] = '.';
    return out + lead + length;
}

/* Most doubles were typed by people, with few decimals. No two numbers of up to 15 digits read as the same double, so
 * one that reads back as the value is the shortest. NULL for the others. */
static char *
write_round(char *out, double value)
{
    gint64 millionths = value < 1e9 ? (gint64)(value * 1e6 + 0.5) : 0;
    if ((double)millionths / 1e6 != value)
        return NULL;
    out = mh_decimal_write(out, (guint64)millionths / 1000000);
    guint fraction = (guint)(millionths % 1000000);
    if (fraction == 0)
        return out;
    *out++ = '.';
    out = mh_pair_write(mh_pair_write(mh_pair_write(out, fraction / 10000), fraction / 100 % 100), fraction % 100);
    while (out[-1] == '0')
        out--;
    return out;
}

/* Every number strictly between the midpoints to a value's two neighbours reads back as that value. This scales
 * the value and both midpoints to 18 digits, exactly, then drops digits for as long as a number lies between. */
static char *
write_shortest(char *out, guint64 fraction, int power, MhEncoding encoding)
{
    /* In quarters of a double's last place. A FLOAT is rounded twice, by way of a double, so it keeps a margin. */
    guint64 quarters = (fraction | (guint64)1 << FRACTION_BITS) * 4;
    guint64 above = encoding == MH_ENCODING_FLOAT ? ((guint64)1 << 30) - 16 : 2;
    guint64 below = fraction == 0 ? above / 2 : above;

    int decimals = 17 - (int)floor(power * (G_LN2 / G_LN10));
    int shift = FRACTION_BITS + 2 - power - decimals;
    Wide scale = power_of_five(decimals);
    guint64 low = (guint64)((quarters - below) * scale >> shift) + 1;
    guint64 high = (guint64)(((quarters + above) * scale - 1) >> shift);
    guint64 exact = (guint64)(quarters * scale >> shift);

    guint64 unit = 1;
    for (; high / 10000 >= (low + 9999) / 10000; decimals -= 4, unit *= 10000) {
        high /= 10000;
        low = (low + 9999) / 10000;
    }
    for (; high / 10 >= (low + 9) / 10; decimals--, unit *= 10) {
        high /= 10;
        low = (low + 9) / 10;
    }
    guint64 nearest = low == high ? low : (exact + unit / 2) / unit;
    return write_positional(out, CLAMP(nearest, low, high), decimals);
}

#endif

char *
mh_float_write(char *out, double value, MhEncoding encoding)
{
    /* MariaDB turns -0 into 0, but keeps the sign of a number that is too small for a FLOAT. */
    if (value == 0 && signbit(value) && encoding == MH_ENCODING_FLOAT)
        return stpcpy(out, "-1e-60");
    if (signbit(value)) {
        *out++ = '-';
        value = -value;
    }
    if (value == 0)
        return mh_decimal_write(out, 0);
#ifdef __SIZEOF_INT128__
    char *end = encoding == MH_ENCODING_DOUBLE ? write_round(out, value) : NULL;
    if (end != NULL)
        return end;
    guint64 bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int power = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    if (power >= LOWEST_POWER && power <= HIGHEST_POWER)
        return write_shortest(out, bits & (((guint64)1 << FRACTION_BITS) - 1), power, encoding);
#endif
    return write_slowly(out, value);
}
