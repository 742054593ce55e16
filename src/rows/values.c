#include "myhaul/rows/values.h"

#include <float.h>
#include <math.h>

#include "alphabets.h"

/* As a server prints a DOUBLE(255,30). */
#define LONGEST_FLOAT 320

static inline gboolean
consists_of(MhValue value, MhAlphabet alphabet)
{
    for (; value.length > sizeof(MhBlock); value.data += sizeof(MhBlock), value.length -= sizeof(MhBlock))
        if (find_strangers(mh_block_load(value.data), alphabet) != 0)
            return FALSE;
    return value.length > 0 && find_strangers(mh_block_gather(value.data, value.length), alphabet) == 0;
}

/* Up to 15 digits and their power of ten are exact as doubles, so that one division rounds as strtod() does. */
static gboolean
parse_short_float(MhValue value, double *number)
{
    gsize sign = *value.data == '-';
    guint64 digits = 0;
    guint64 unit = 0;
    if (FLT_EVAL_METHOD != 0 || value.length - sign > DBL_DIG || !g_ascii_isdigit(value.data[value.length - 1]))
        return FALSE;
    for (gsize i = sign; i < value.length; i++) {
        gboolean is_point = value.data[i] == '.' && unit == 0;
        if (!is_point && !g_ascii_isdigit(value.data[i]))
            return FALSE;
        digits = is_point ? digits : digits * 10 + (guint64)(value.data[i] - '0');
        unit = is_point ? 1 : unit * 10;
    }
    *number = (sign > 0 ? -(double)digits : (double)digits) / (double)MAX(unit, 1);
    return TRUE;
}

static gboolean
parse_any_float(MhValue value, double *number)
{
    char text[LONGEST_FLOAT];
    if (value.length >= sizeof text)
        return FALSE;
    *(char *)mempcpy(text, value.data, value.length) = '\0';
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return *end == '\0';
}

static gboolean
parse_float(MhValue *value, MhEncoding encoding, guint64 *storage)
{
    double number = 0;
    if (!consists_of(*value, IN_FLOAT) || !(parse_short_float(*value, &number) || parse_any_float(*value, &number)) ||
        fabs(number) > (encoding == MH_ENCODING_FLOAT ? G_MAXFLOAT : G_MAXDOUBLE))
        return FALSE;
    *value = mh_value_of_double(encoding == MH_ENCODING_FLOAT ? (float)number : number, storage);
    return TRUE;
}

gboolean
mh_value_parse(MhValue *value, MhEncoding encoding, guint64 *storage)
{
    switch (encoding) {
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return parse_float(value, encoding, storage);
    case MH_ENCODING_NUMBER:
    case MH_ENCODING_ORDINAL: {
        gsize sign = value->length > 0 && value->data[0] == '-';
        return consists_of((MhValue){ value->data + sign, value->length - sign }, IN_NUMBER);
    }
    case MH_ENCODING_TEMPORAL:
        return consists_of(*value, IN_TIME);
    default:
        return TRUE;
    }
}

gboolean
mh_values_equal(MhValue one, MhValue other)
{
    if (one.data == NULL || other.data == NULL)
        return one.data == other.data;
    return one.length == other.length && memcmp(one.data, other.data, one.length) == 0;
}
