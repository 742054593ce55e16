/* Dates and times, which are taken only as a server prints them. */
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
} TimeParts;

static inline gboolean
read_pair(const char *text, guint most, guint *number)
{
    guint tens = (guint)(guint8)text[0] - '0';
    guint ones = (guint)(guint8)text[1] - '0';
    *number = tens * 10 + ones;
    return tens <= 9 && ones <= 9 && *number <= most;
}

static inline gboolean
read_date(const char *text, TimeParts *parts)
{
    guint century = 0;
    gboolean is_read = read_pair(text, 99, &century) && read_pair(text + 2, 99, &parts->year) && text[4] == '-' &&
                       read_pair(text + 5, 12, &parts->month) && text[7] == '-' && read_pair(text + 8, 31, &parts->day);
    parts->year += century * 100;
    return is_read;
}

static guint
fraction_size(const MhField *field)
{
    return (field->precision + 1) / 2;
}

/* From the colon after the hours, to the end. A byte of the fraction holds two digits. */
static inline gboolean
read_clock(const MhField *field, const char *text, gsize length, TimeParts *parts)
{
    guint digits = field->precision;
    if (length != (digits > 0 ? 7 + digits : 6) || text[0] != ':' || !read_pair(text + 1, 59, &parts->minute) ||
        text[3] != ':' || !read_pair(text + 4, 59, &parts->second))
        return FALSE;
    if (digits > 0 && (text[6] != '.' || !mh_read_unsigned((MhValue){ text + 7, digits }, &parts->fraction)))
        return FALSE;
    parts->fraction *= digits % 2 != 0 ? 10 : 1;
    return TRUE;
}

static inline gboolean
read_datetime(const MhField *field, MhValue text, TimeParts *parts)
{
    return text.length >= DATETIME_LENGTH && read_date(text.data, parts) && text.data[DATE_LENGTH] == ' ' &&
           read_pair(text.data + DATE_LENGTH + 1, 23, &parts->hour) &&
           read_clock(field, text.data + DATE_LENGTH + 3, text.length - DATE_LENGTH - 3, parts);
}

static guint64
pack_clock(const TimeParts *parts)
{
    return parts->hour << 12 | parts->minute << 6 | parts->second;
}

static guint64
pack_datetime(const TimeParts *parts)
{
    guint64 day = (parts->year * 13 + parts->month) << 5 | parts->day;
    return day << 17 | pack_clock(parts);
}

static guint64
with_fraction(const MhField *field, guint64 seconds, const TimeParts *parts)
{
    return seconds << 8 * fraction_size(field) | parts->fraction;
}

static guint64
top_bit(const MhField *field)
{
    return (guint64)1 << (8 * field->size - 1);
}

gboolean
mh_stored_year(const MhField *field, MhValue *value, GString *buffer)
{
    guint64 year = 0;
    return value->length == 4 && mh_read_unsigned(*value, &year) && (year == 0 || (year > 1900 && year <= 2155)) &&
           field->is_unsigned && mh_stored_as_number(field, year > 0 ? year - 1900 : 0, value, buffer);
}

gboolean
mh_stored_date(const MhField *field, MhValue *value, GString *buffer)
{
    TimeParts parts = { 0 };
    return value->length == DATE_LENGTH && read_date(value->data, &parts) && !field->is_unsigned &&
           mh_stored_as_number(field, top_bit(field) | parts.year << 9 | parts.month << 5 | parts.day, value, buffer);
}

gboolean
mh_stored_datetime(const MhField *field, MhValue *value, GString *buffer)
{
    TimeParts parts = { 0 };
    if (!read_datetime(field, *value, &parts))
        return FALSE;
    return mh_stored_as_number(field, top_bit(field) | with_fraction(field, pack_datetime(&parts), &parts), value,
                               buffer);
}

gboolean
mh_stored_timestamp(const MhField *field, MhValue *value, GString *buffer)
{
    TimeParts parts = { 0 };
    if (!read_datetime(field, *value, &parts))
        return FALSE;
    if ((parts.year | parts.month | parts.day | pack_clock(&parts) | parts.fraction) == 0)
        return mh_stored_as_number(field, 0, value, buffer);
    if (!g_date_valid_dmy((GDateDay)parts.day, (GDateMonth)parts.month, (GDateYear)parts.year))
        return FALSE;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)parts.day, (GDateMonth)parts.month, (GDateYear)parts.year);
    gint64 hours = ((gint64)g_date_get_julian(&date) - EPOCH_DAY) * 24 + parts.hour;
    gint64 seconds = (hours * 60 + parts.minute) * 60 + parts.second;
    return seconds > 0 && seconds <= (field->has_late_times ? G_MAXUINT32 : G_MAXINT32) &&
           mh_stored_as_number(field, with_fraction(field, (guint64)seconds, &parts), value, buffer);
}

static gboolean
read_time(const MhField *field, MhValue text, gboolean *is_negative, TimeParts *parts)
{
    *is_negative = text.length > 0 && *text.data == '-';
    const char *start = text.data + *is_negative;
    const char *colon = memchr(text.data, ':', text.length);
    guint64 hours = 0;
    if (colon == NULL || !mh_read_unsigned((MhValue){ start, (gsize)(colon - start) }, &hours) || hours > MOST_HOURS)
        return FALSE;
    parts->hour = (guint)hours;
    return read_clock(field, colon, text.length - (gsize)(colon - text.data), parts);
}

gboolean
mh_stored_time(const MhField *field, MhValue *value, GString *buffer)
{
    gboolean is_negative = FALSE;
    TimeParts parts = { 0 };
    if (!read_time(field, *value, &is_negative, &parts))
        return FALSE;
    guint64 span = with_fraction(field, pack_clock(&parts), &parts);
    const TimeParts longest = { .hour = MOST_HOURS, .minute = 59, .second = 59 };
    return span <= with_fraction(field, pack_clock(&longest), &longest) &&
           mh_stored_as_number(field, is_negative ? top_bit(field) - span : top_bit(field) + span, value, buffer);
}

gboolean
mh_pack_time(MhValue text, gboolean has_date, gint64 *packed)
{
    const MhField field = { .precision = 6 };
    gboolean is_negative = FALSE;
    TimeParts parts = { 0 };
    gboolean is_read = !has_date                    ? read_time(&field, text, &is_negative, &parts)
                       : text.length == DATE_LENGTH ? read_date(text.data, &parts)
                                                    : read_datetime(&field, text, &parts);
    gint64 size = (gint64)with_fraction(&field, pack_datetime(&parts), &parts);
    *packed = is_negative ? -size : size;
    return is_read;
}
