/* Turns the text of a number or a time into what Parquet stores. Each function takes only the one text that print.h
 * gives back for that value. They are inline, since every such value of a dump passes here. */
#pragma once

#include "schema.h"
#include "words.h"

#define MH_DATE_LENGTH 10
#define MH_CLOCK_LENGTH 8
#define MH_EACH_BYTE(byte) ((guint64)0x0101010101010101 * (byte))

/* Reads from 1 to 8 digits at once. Anything else among them sets bits in `*flaws`. */
MH_ALWAYS_INLINE guint64
parse_short_digits(const char *text, gsize length, guint64 *flaws)
{
    const guint8 *bytes = (const guint8 *)text;
    guint64 word = length >= 4 ? mh_load32(text) | (guint64)mh_load32(text + length - 4) << 8 * (length - 4)
                               : bytes[0] | (guint64)bytes[length / 2] << 8 * (length / 2) |
                                     (guint64)bytes[length - 1] << 8 * (length - 1);
    word = (word ^ MH_EACH_BYTE('0')) << 8 * (8 - length);
    *flaws |= (word | (word + MH_EACH_BYTE(0x7f - 9))) & MH_EACH_BYTE(0x80);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (word * 10000 + (word >> 32)) & 0xffffffff;
}

static inline guint64
parse_long_digits(const char *text, gsize length, guint64 *flaws)
{
    if (length == 0 || length > 20) {
        *flaws = 1;
        return 0;
    }
    gsize first = (length - 1) % 8 + 1;
    guint64 number = parse_short_digits(text, first, flaws);
    for (gsize i = first; i < length; i += 8) {
        *flaws |= __builtin_mul_overflow(number, 100000000, &number);
        *flaws |= __builtin_add_overflow(number, parse_short_digits(text + i, 8, flaws), &number);
    }
    return number;
}

/* The same for any number of them. None, and an overflow, are flaws too. */
MH_ALWAYS_INLINE guint64
parse_digits(const char *text, gsize length, guint64 *flaws)
{
    return G_LIKELY(length - 1 < 8) ? parse_short_digits(text, length, flaws) : parse_long_digits(text, length, flaws);
}

static inline gboolean
apply_sign(const MhParquetField *field, gboolean is_negative, guint64 magnitude, guint64 *number)
{
    *number = is_negative ? -magnitude : magnitude;
    return is_negative ? magnitude - 1 < field->most_negative : magnitude <= field->most_positive;
}

MH_ALWAYS_INLINE gboolean
mh_parquet_parse_integer(const MhParquetField *field, MhValue text, guint64 *number)
{
    gsize sign = text.length > 0 && text.data[0] == '-';
    gsize length = text.length - sign;
    guint64 flaws = length > 1 && text.data[sign] == '0';
    guint64 magnitude = parse_digits(text.data + sign, length, &flaws);
    return flaws == 0 && apply_sign(field, sign > 0, magnitude, number);
}

MH_ALWAYS_INLINE gboolean
mh_parquet_parse_decimal(const MhParquetField *field, MhValue text, guint64 *number)
{
    gsize scale = field->scale;
    if (scale == 0)
        return mh_parquet_parse_integer(field, text, number);
    gsize sign = text.length > 0 && text.data[0] == '-';
    /* More than 19 digits could overflow. */
    if (text.length < sign + scale + 2 || text.length > sign + 20)
        return FALSE;
    const char *point = text.data + text.length - scale - 1;
    gsize length = (gsize)(point - text.data) - sign;
    guint64 flaws = *point != '.' || (length > 1 && text.data[sign] == '0');
    guint64 magnitude = parse_digits(text.data + sign, length, &flaws) * mh_power_of_ten(field->scale);
    magnitude += parse_digits(point + 1, scale, &flaws);
    return flaws == 0 && apply_sign(field, sign > 0, magnitude, number);
}

static inline gboolean
mh_parquet_parse_year(MhValue text, guint64 *number)
{
    guint64 flaws = text.length != 4;
    *number = parse_digits(text.data, text.length, &flaws);
    return flaws == 0;
}

/* Reads three pairs of digits with a separator between them, as in 23:59:59. */
static inline void
parse_three_pairs(const char *text, char separator, guint pairs[3], guint64 *flaws)
{
    const guint64 separators = 0x0000010000010000;
    guint64 word = mh_load64(text) ^ MH_EACH_BYTE('0') ^ separators * (guint8)(separator ^ '0');
    *flaws |= (word | (word + MH_EACH_BYTE(0x7f - 9) + separators * 9)) & MH_EACH_BYTE(0x80);
    word = word * 10 + (word >> 8);
    pairs[0] = word & 0xff;
    pairs[1] = word >> 24 & 0xff;
    pairs[2] = word >> 48 & 0xff;
}

/* Days since 1970. The year 0 is a flaw, since it is a leap year to readers and none to the server. */
MH_ALWAYS_INLINE guint64
parse_day(const char *text, guint64 *flaws)
{
    static const guint16 days_before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
    guint parts[3];
    parse_three_pairs(text + 2, '-', parts, flaws);
    guint tens = (guint8)(text[0] - '0');
    guint ones = (guint8)(text[1] - '0');
    guint century = tens * 10 + ones;
    guint year = century * 100 + parts[0];
    guint month = parts[1] - 1;
    guint day = parts[2] - 1;
    if (G_UNLIKELY(tens > 9 || ones > 9 || year == 0 || month > 11)) {
        *flaws = 1;
        return 0;
    }
    guint leap = (parts[0] > 0 ? parts[0] : century) % 4 == 0;
    *flaws |= day >= days_before[month + 1] - days_before[month] + (leap & (month == 1));
    guint years = year - 1;
    guint days = years * 365 + years / 4 - years / 100 + years / 400 + days_before[month] + (leap & (month > 1)) + day;
    return (guint64)days - MH_DAYS_BEFORE_1970;
}

static inline gboolean
mh_parquet_parse_date(MhValue text, guint64 *number)
{
    guint64 flaws = 0;
    if (text.length != MH_DATE_LENGTH)
        return FALSE;
    *number = parse_day(text.data, &flaws);
    return flaws == 0;
}

static inline gsize
clock_length(const MhParquetField *field)
{
    return MH_CLOCK_LENGTH + field->scale + (field->scale > 0);
}

/* Returns the seconds in units of `unit_digits` decimals. */
MH_ALWAYS_INLINE guint64
parse_clock(const MhParquetField *field, const char *text, guint most_hours, guint unit_digits, guint64 *flaws)
{
    guint parts[3];
    parse_three_pairs(text, ':', parts, flaws);
    *flaws |= (parts[0] > most_hours) | (parts[1] > 59) | (parts[2] > 59);
    guint64 units = (parts[0] * 3600 + parts[1] * 60 + parts[2]) * mh_power_of_ten(unit_digits);
    if (field->scale == 0)
        return units;
    *flaws |= text[MH_CLOCK_LENGTH] != '.';
    guint64 fraction = parse_short_digits(text + MH_CLOCK_LENGTH + 1, field->scale, flaws);
    return units + fraction * mh_power_of_ten(unit_digits - field->scale);
}

static inline gboolean
mh_parquet_parse_datetime(const MhParquetField *field, MhValue text, guint64 *number)
{
    if (text.length != MH_DATE_LENGTH + 1 + clock_length(field))
        return FALSE;
    guint unit_digits = mh_parquet_counts_millis(field) ? 3 : 6;
    guint64 flaws = text.data[MH_DATE_LENGTH] != ' ';
    *number = parse_day(text.data, &flaws) * MH_SECONDS_PER_DAY * mh_power_of_ten(unit_digits);
    *number += parse_clock(field, text.data + MH_DATE_LENGTH + 1, 23, unit_digits, &flaws);
    return flaws == 0;
}

static inline gboolean
mh_parquet_parse_time(const MhParquetField *field, MhValue text, guint64 *number)
{
    gsize sign = text.length > 0 && text.data[0] == '-';
    gsize lead = text.length - sign - clock_length(field);
    if (lead > 1)
        return FALSE;
    guint64 hundreds = lead > 0 ? (guint8)(text.data[sign] - '0') : 0;
    guint64 flaws = lead > 0 && hundreds - 1 > 8;
    guint64 micros = parse_clock(field, text.data + sign + lead, 99, 6, &flaws);
    return flaws == 0 && apply_sign(field, sign > 0, hundreds * 100 * 3600 * G_USEC_PER_SEC + micros, number);
}
