/* Turns what Parquet stores back into the text of a number or a time. Each function takes a value within its field's
 * range, and returns the end of what it wrote. */
#pragma once

#include "myhaul/base/bytes.h"
#include "schema.h"

/* Room for any such text, a wide DECIMAL's included, and for what is written beyond its end. */
#define MH_PARQUET_TEXT_SIZE 48

static inline char *
print_sign(char *out, const MhParquetField *field, guint64 *number)
{
    gboolean is_negative = field->most_negative > 0 && (gint64)*number < 0;
    *out = '-';
    *number = is_negative ? -*number : *number;
    return out + is_negative;
}

/* Writes the last `length` digits of a number, with leading zeros, and leaves it the others. */
static inline void
print_last_digits(char *out, guint length, guint64 *number)
{
    for (; length >= 2; *number /= 100) {
        length -= 2;
        mh_pair_write(out + length, (guint)(*number % 100));
    }
    if (length > 0) {
        *out = (char)('0' + *number % 10);
        *number /= 10;
    }
}

static inline char *
mh_parquet_print_integer(char *out, const MhParquetField *field, guint64 number)
{
    out = print_sign(out, field, &number);
    return mh_decimal_write(out, number);
}

static inline char *
mh_parquet_print_decimal(char *out, const MhParquetField *field, guint64 number)
{
    out = print_sign(out, field, &number);
    if (field->scale == 0)
        return mh_decimal_write(out, number);
    /* Most are money, and a division by a constant is a multiplication. */
    guint64 whole = field->scale == 2 ? number / 100 : number / mh_power_of_ten(field->scale);
    out = mh_decimal_write(out, whole);
    *out++ = '.';
    print_last_digits(out, field->scale, &number);
    return out + field->scale;
}

static inline char *
mh_parquet_print_year(char *out, guint year)
{
    return mh_pair_write(mh_pair_write(out, year / 100), year % 100);
}

static inline char *
print_part(char *out, char separator, guint number)
{
    *out = separator;
    return mh_pair_write(out + 1, number);
}

/* `days` are since 0001-01-01. It counts in years that begin with March, so that a leap day is their last. */
static inline char *
print_day(char *out, guint days)
{
    guint quarters = 4 * (days + 306) + 3;
    guint century = quarters / 146097;
    guint in_century = quarters % 146097 | 3;
    guint in_year = in_century % 1461 / 4;
    guint month = (5 * in_year + 2) / 153;
    guint is_next_year = month >= 10;
    out = mh_parquet_print_year(out, 100 * century + in_century / 1461 + is_next_year);
    out = print_part(out, '-', month + 3 - 12 * is_next_year);
    return print_part(out, '-', in_year - (153 * month + 2) / 5 + 1);
}

static inline char *
mh_parquet_print_date(char *out, guint64 number)
{
    return print_day(out, (guint)(number + MH_DAYS_BEFORE_1970));
}

static inline char *
print_clock(char *out, const MhParquetField *field, guint64 micros)
{
    guint seconds = (guint)(micros / G_USEC_PER_SEC);
    out = mh_pair_write(out, seconds / 3600);
    out = print_part(print_part(out, ':', seconds / 60 % 60), ':', seconds % 60);
    if (field->scale == 0)
        return out;
    *out++ = '.';
    print_last_digits(out, 6, &micros);
    return out + field->scale;
}

static inline char *
mh_parquet_print_datetime(char *out, const MhParquetField *field, guint64 number)
{
    const guint64 day = (guint64)MH_SECONDS_PER_DAY * G_USEC_PER_SEC;
    guint64 micros = (number + field->most_negative) * (mh_parquet_counts_millis(field) ? 1000 : 1);
    out = print_day(out, (guint)(micros / day));
    *out = ' ';
    return print_clock(out + 1, field, micros % day);
}

static inline char *
mh_parquet_print_time(char *out, const MhParquetField *field, guint64 number)
{
    const guint64 hundred_hours = (guint64)100 * 3600 * G_USEC_PER_SEC;
    out = print_sign(out, field, &number);
    if (number >= hundred_hours)
        *out++ = (char)('0' + number / hundred_hours);
    return print_clock(out, field, number % hundred_hours);
}
