/* Takes times only as a server prints them. */
#include "field.h"

#define DATE_LENGTH 10
#define DATETIME_LENGTH 19
#define MOST_HOURS 838
/* The day that GDate counts for 1 January 1970. */
#define EPOCH_DAY 719163

typedef struct {
    guint year;
    guint month;
    guint day;
    guint hour;
    guint minute;
    guint second;
    guint64 fraction; /* as it is stored */
} Moment;

static inline gboolean
read_pair(const char *text, guint most, guint *number)
{
    guint tens = (guint)(guint8)text[0] - '0';
    guint ones = (guint)(guint8)text[1] - '0';
    *number = tens * 10 + ones;
    return tens <= 9 && ones <= 9 && *number <= most;
}

static inline gboolean
read_date(const char *text, Moment *moment)
{
    guint century = 0;
    gboolean is_read = read_pair(text, 99, &century) && read_pair(text + 2, 99, &moment->year) && text[4] == '-' &&
                       read_pair(text + 5, 12, &moment->month) && text[7] == '-' &&
                       read_pair(text + 8, 31, &moment->day);
    moment->year += century * 100;
    return is_read;
}

static guint
fraction_size(const MhField *field)
{
    return (field->precision + 1) / 2;
}

/* From the colon after the hours, to the end. A byte of the fraction holds two digits. */
static inline gboolean
read_clock(const MhField *field, const char *text, gsize length, Moment *moment)
{
    guint digits = field->precision;
    if (length != (digits > 0 ? 7 + digits : 6) || text[0] != ':' || !read_pair(text + 1, 59, &moment->minute) ||
        text[3] != ':' || !read_pair(text + 4, 59, &moment->second))
        return FALSE;
    if (digits > 0 && (text[6] != '.' || !mh_read_unsigned((MhValue){ text + 7, digits }, &moment->fraction)))
        return FALSE;
    moment->fraction *= digits % 2 != 0 ? 10 : 1;
    return TRUE;
}

static inline gboolean
read_datetime(const MhField *field, MhValue text, Moment *moment)
{
    return text.length >= DATETIME_LENGTH && read_date(text.data, moment) && text.data[DATE_LENGTH] == ' ' &&
           read_pair(text.data + DATE_LENGTH + 1, 23, &moment->hour) &&
           read_clock(field, text.data + DATE_LENGTH + 3, text.length - DATE_LENGTH - 3, moment);
}

static guint64
pack_clock(const Moment *moment)
{
    return moment->hour << 12 | moment->minute << 6 | moment->second;
}

static guint64
pack_datetime(const Moment *moment)
{
    guint64 day = (moment->year * 13 + moment->month) << 5 | moment->day;
    return day << 17 | pack_clock(moment);
}

static guint64
with_fraction(const MhField *field, guint64 seconds, const Moment *moment)
{
    return seconds << 8 * fraction_size(field) | moment->fraction;
}

static guint64
top_bit(const MhField *field)
{
    return (guint64)1 << (8 * field->size - 1);
}

gboolean
mh_store_year(const MhField *field, MhValue *value, GString *room)
{
    guint64 year = 0;
    return value->length == 4 && mh_read_unsigned(*value, &year) && (year == 0 || (year > 1900 && year <= 2155)) &&
           field->is_unsigned && mh_stored_as_number(field, year > 0 ? year - 1900 : 0, value, room);
}

gboolean
mh_store_date(const MhField *field, MhValue *value, GString *room)
{
    Moment moment = { 0 };
    return value->length == DATE_LENGTH && read_date(value->data, &moment) && !field->is_unsigned &&
           mh_stored_as_number(field, top_bit(field) | moment.year << 9 | moment.month << 5 | moment.day, value, room);
}

gboolean
mh_store_datetime(const MhField *field, MhValue *value, GString *room)
{
    Moment moment = { 0 };
    if (!read_datetime(field, *value, &moment))
        return FALSE;
    return mh_stored_as_number(field, top_bit(field) | with_fraction(field, pack_datetime(&moment), &moment), value,
                               room);
}

gboolean
mh_store_timestamp(const MhField *field, MhValue *value, GString *room)
{
    Moment moment = { 0 };
    if (!read_datetime(field, *value, &moment))
        return FALSE;
    if ((moment.year | moment.month | moment.day | pack_clock(&moment) | moment.fraction) == 0)
        return mh_stored_as_number(field, 0, value, room);
    if (!g_date_valid_dmy((GDateDay)moment.day, (GDateMonth)moment.month, (GDateYear)moment.year))
        return FALSE;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)moment.day, (GDateMonth)moment.month, (GDateYear)moment.year);
    gint64 hours = ((gint64)g_date_get_julian(&date) - EPOCH_DAY) * 24 + moment.hour;
    gint64 seconds = (hours * 60 + moment.minute) * 60 + moment.second;
    return seconds > 0 && seconds <= G_MAXINT32 &&
           mh_stored_as_number(field, with_fraction(field, (guint64)seconds, &moment), value, room);
}

static gboolean
read_time(const MhField *field, MhValue text, gboolean *is_negative, Moment *moment)
{
    *is_negative = text.length > 0 && *text.data == '-';
    const char *start = text.data + *is_negative;
    const char *colon = memchr(text.data, ':', text.length);
    guint64 hours = 0;
    if (colon == NULL || !mh_read_unsigned((MhValue){ start, (gsize)(colon - start) }, &hours) || hours > MOST_HOURS)
        return FALSE;
    moment->hour = (guint)hours;
    return read_clock(field, colon, text.length - (gsize)(colon - text.data), moment);
}

gboolean
mh_store_time(const MhField *field, MhValue *value, GString *room)
{
    gboolean is_negative = FALSE;
    Moment moment = { 0 };
    if (!read_time(field, *value, &is_negative, &moment))
        return FALSE;
    guint64 span = with_fraction(field, pack_clock(&moment), &moment);
    const Moment longest = { .hour = MOST_HOURS, .minute = 59, .second = 59 };
    return span <= with_fraction(field, pack_clock(&longest), &longest) &&
           mh_stored_as_number(field, is_negative ? top_bit(field) - span : top_bit(field) + span, value, room);
}

gboolean
mh_pack_time(MhValue text, gboolean has_date, gint64 *packed)
{
    const MhField field = { .precision = 6 };
    gboolean is_negative = FALSE;
    Moment moment = { 0 };
    gboolean is_read = !has_date                    ? read_time(&field, text, &is_negative, &moment)
                       : text.length == DATE_LENGTH ? read_date(text.data, &moment)
                                                    : read_datetime(&field, text, &moment);
    gint64 size = (gint64)with_fraction(&field, pack_datetime(&moment), &moment);
    *packed = is_negative ? -size : size;
    return is_read;
}
