#include "wide_decimal.h"

#include "parse.h"
#include "print.h"

#define LIMBS 4
#define STEP_DIGITS 8
#define MOST_DIGITS 40

/* The least significant limb comes first. */
typedef struct {
    guint32 limbs[LIMBS];
} Wide;

static void
multiply_and_add(Wide *self, guint64 factor, guint64 carry)
{
    for (guint i = 0; i < LIMBS; i++) {
        carry += self->limbs[i] * factor;
        self->limbs[i] = (guint32)carry;
        carry >>= 32;
    }
}

static void
negate(Wide *self)
{
    for (guint i = 0; i < LIMBS; i++)
        self->limbs[i] = ~self->limbs[i];
    multiply_and_add(self, 1, 1);
}

static gboolean
is_zero(const Wide *self)
{
    return (self->limbs[0] | self->limbs[1] | self->limbs[2] | self->limbs[3]) == 0;
}

static void
append_digits(Wide *self, const char *text, gsize length, guint64 *flaws)
{
    for (gsize done = 0; done < length; done += STEP_DIGITS) {
        guint step = (guint)MIN(length - done, STEP_DIGITS);
        multiply_and_add(self, mh_power_of_ten(step), parse_short_digits(text + done, step, flaws));
    }
}

static guint64
take_last_digits(Wide *self)
{
    guint64 rest = 0;
    for (guint i = LIMBS; i-- > 0;) {
        rest = rest << 32 | self->limbs[i];
        self->limbs[i] = (guint32)(rest / mh_power_of_ten(STEP_DIGITS));
        rest %= mh_power_of_ten(STEP_DIGITS);
    }
    return rest;
}

gboolean
mh_wide_decimal_parse(const MhParquetField *field, MhValue text, char *out)
{
    gsize sign = text.length > 0 && text.data[0] == '-';
    gsize tail = field->scale + (field->scale > 0);
    if (text.length <= sign + tail)
        return FALSE;
    const char *whole = text.data + sign;
    gsize length = text.length - sign - tail;
    if (*whole == '0' ? length > 1 : length > field->precision - field->scale)
        return FALSE;

    guint64 flaws = tail > 0 && whole[length] != '.';
    Wide number = { 0 };
    append_digits(&number, whole, length, &flaws);
    append_digits(&number, text.data + text.length - field->scale, field->scale, &flaws);
    if (sign > 0)
        negate(&number);
    for (gsize i = 0; i < LIMBS; i++)
        mh_store32(out + 4 * i, GUINT32_SWAP_LE_BE(number.limbs[LIMBS - 1 - i]));
    return flaws == 0 && (sign == 0 || !is_zero(&number));
}

char *
mh_wide_decimal_print(char *out, const MhParquetField *field, const char *stored)
{
    Wide number;
    for (gsize i = 0; i < LIMBS; i++)
        number.limbs[LIMBS - 1 - i] = GUINT32_SWAP_LE_BE(mh_load32(stored + 4 * i));
    if ((stored[0] & 0x80) != 0) {
        *out++ = '-';
        negate(&number);
    }

    char digits[MOST_DIGITS];
    char *first = digits + sizeof digits;
    const char *point = first - field->scale;
    while (first >= point || !is_zero(&number)) {
        guint64 last = take_last_digits(&number);
        first -= STEP_DIGITS;
        print_last_digits(first, STEP_DIGITS, &last);
    }
    while (first < point - 1 && *first == '0')
        first++;
    out = mempcpy(out, first, (gsize)(point - first));
    if (field->scale > 0)
        *out++ = '.';
    return mempcpy(out, point, field->scale);
}
