/* Integers, BIT, DECIMAL, FLOAT and DOUBLE. */
#include <math.h>

#include "field.h"

#define GROUP_DIGITS 9
#define GROUP_UNIT 1000000000

static inline gboolean
take_sign(MhValue *text)
{
    gboolean is_negative = text->length > 0 && *text->data == '-';
    *text = (MhValue){ text->data + is_negative, text->length - (gsize)is_negative };
    return is_negative;
}

/* A signed one has its top bit inverted, so that its bytes sort. */
gboolean
mh_stored_integer(const MhField *field, MhValue *value, GString *buffer)
{
    guint64 half = (guint64)1 << (8 * field->size - 1);
    guint64 zero = field->is_unsigned ? 0 : half;
    gboolean is_negative = take_sign(value);
    guint64 number = 0;
    if (!mh_read_unsigned(*value, &number) || number > (is_negative ? zero : half - 1 + half - zero))
        return FALSE;
    return mh_stored_as_number(field, is_negative ? zero - number : zero + number, value, buffer);
}

gboolean
mh_stored_bits(const MhField *field, MhValue *value, GString *buffer)
{
    guint64 number = 0;
    if (!mh_read_unsigned(*value, &number) || number >> (field->precision - 1) > 1)
        return FALSE;
    return mh_stored_as_number(field, number, value, buffer);
}

static guint
group_size(guint digits)
{
    return digits / GROUP_DIGITS * 4 + (digits % GROUP_DIGITS + 1) / 2;
}

guint
mh_decimal_size(guint precision, guint scale)
{
    return group_size(precision - scale) + group_size(scale);
}

/* Writes all of the column's digits, without the point. */
static gboolean
align_digits(const MhField *field, MhValue text, char *digits)
{
    while (text.length > 1 && *text.data == '0')
        text = (MhValue){ text.data + 1, text.length - 1 };
    gsize whole = 0;
    while (whole < text.length && text.data[whole] != '.')
        whole++;
    gsize fraction = text.length - MIN(whole + 1, text.length);
    guint point = field->precision - field->scale;
    if (whole > point || fraction > field->scale || whole + fraction == 0)
        return FALSE;
    memset(digits, '0', MOST_DECIMAL_DIGITS);
    for (gsize i = 0; i < whole + fraction; i++)
        digits[point - whole + i] = text.data[i + (i >= whole)];
    return TRUE;
}

/* The usual case: the text is as a server prints it, and the stored form fits in a word. */
static inline gboolean
pack_short_decimal(const MhField *field, MhValue text, guint64 *packed)
{
    guint point = field->precision - field->scale;
    gsize tail = field->scale > 0 ? field->scale + 1 : 0;
    guint64 whole = 0;
    guint64 fraction = 0;
    if (field->size > sizeof *packed || field->scale > 8 || text.length <= tail || text.length - tail > point)
        return FALSE;
    const char *end = text.data + text.length - tail;
    if (tail > 0 && (*end != '.' || !mh_read_few_digits(end + 1, field->scale, &fraction)))
        return FALSE;
    if (!mh_read_unsigned((MhValue){ text.data, text.length - tail }, &whole))
        return FALSE;
    *packed = (whole / GROUP_UNIT << 32 | whole % GROUP_UNIT) << 8 * ((field->scale + 1) / 2) | fraction;
    return TRUE;
}

__attribute__((noinline)) static gboolean
store_any_decimal(const MhField *field, gboolean is_negative, MhValue *value, GString *buffer)
{
    char digits[MOST_DECIMAL_DIGITS];
    if (!align_digits(field, *value, digits))
        return FALSE;
    guint point = field->precision - field->scale;
    guint8 *out = (guint8 *)buffer->str;
    guint64 any = 0;
    for (guint at = 0, count = 0; at < field->precision; at += count, out += group_size(count)) {
        count = at < point ? (point - at - 1) % GROUP_DIGITS + 1 : MIN(field->precision - at, GROUP_DIGITS);
        guint64 group = 0;
        if (!mh_read_unsigned((MhValue){ digits + at, count }, &group))
            return FALSE;
        mh_put(out, group_size(count), is_negative ? ~group : group);
        any |= group;
    }
    *(guint8 *)buffer->str ^= 0x80;
    return (!is_negative || (any != 0 && !field->is_unsigned)) && mh_stored_in(buffer, field->size, value);
}

/* Nine digits go into four bytes, and the shorter groups lie at the outer ends. */
gboolean
mh_stored_decimal(const MhField *field, MhValue *value, GString *buffer)
{
    gboolean is_negative = take_sign(value);
    guint64 packed = 0;
    if (!pack_short_decimal(field, *value, &packed))
        return store_any_decimal(field, is_negative, value, buffer);
    if (is_negative && (packed == 0 || field->is_unsigned))
        return FALSE;
    guint64 top_bit = (guint64)1 << (8 * field->size - 1);
    return mh_stored_as_number(field, (is_negative ? ~packed : packed) ^ top_bit, value, buffer);
}

/* As an INSERT rounds it, for a column such as FLOAT(7,2). */
static double
round_to_scale(const MhField *field, double number)
{
    double unit = pow(10, field->scale);
    double most = pow(10, field->precision - field->scale) - 1 / unit;
    double rounded = floor(number) + rint((number - floor(number)) * unit) / unit;
    return CLAMP(rounded, -most, most);
}

/* These alone are little-endian. */
gboolean
mh_stored_float(const MhField *field, MhValue *value, GString *buffer)
{
    double number = mh_value_as_double(*value);
    double stored = field->precision > 0 ? round_to_scale(field, number) : number;
    if (!isfinite(number) || (field->is_unsigned && number < 0))
        return FALSE;
    if (field->size == sizeof(double))
        return stored == number;
    union {
        float number;
        guint32 bits;
    } single = { (float)number };
    gboolean is_exact = (float)stored == single.number;
    single.bits = GUINT32_TO_LE(single.bits);
    memcpy(buffer->str, &single, sizeof single);
    return is_exact && mh_stored_in(buffer, sizeof single, value);
}
