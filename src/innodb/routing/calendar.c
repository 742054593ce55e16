#include "calendar.h"

#define MOST_DIGITS 4
#define FRACTION_DIGITS 6
#define MONTHS 12
#define DAY_SECONDS 86400
/* TO_DAYS('1970-01-01') */
#define EPOCH_DAYS 719528

/* Passes a number of at most four digits, and the one character that follows it. */
static inline gboolean
take_part(MhValue *text, guint *part)
{
    gsize at = 0;
    for (; at < MIN(text->length, MOST_DIGITS) && (guint8)(text->data[at] - '0') <= 9; at++)
        *part = *part * 10 + (guint)(text->data[at] - '0');
    if (at == 0 || (at < text->length && (guint8)(text->data[at] - '0') <= 9))
        return FALSE;
    at += at < text->length;
    *text = (MhValue){ text->data + at, text->length - at };
    return TRUE;
}

gboolean
mh_moment_read(MhMoment *self, MhValue text, gboolean has_date)
{
    *self = (MhMoment){ .is_negative = !has_date && text.length > 0 && *text.data == '-' };
    text = (MhValue){ text.data + self->is_negative, text.length - (gsize)self->is_negative };
    guint *const parts[] = { &self->year, &self->month, &self->day, &self->hour, &self->minute, &self->second };
    /* A lone number in place of a time would mean seconds. */
    for (gsize i = has_date ? 0 : 3, least = has_date ? 3 : 5;
         i < G_N_ELEMENTS(parts) && (i < least || text.length > 0); i++)
        if (!take_part(&text, parts[i]))
            return FALSE;
    for (gsize i = 0; text.length > 0 && i < FRACTION_DIGITS; i++) {
        if (i < text.length && !g_ascii_isdigit(text.data[i]))
            return FALSE;
        self->microsecond = self->microsecond * 10 + (i < text.length ? (guint)(text.data[i] - '0') : 0);
    }
    return text.length <= FRACTION_DIGITS && self->month <= MONTHS;
}

/* For the servers, the year 0 is no leap year, and begins with day 1. */
static gint64
first_day_of(gint64 year)
{
    gint64 before = MAX(year - 1, 0);
    return 365 * year + before / 4 - before / 100 + before / 400 + 1;
}

static gint64
day_of_year(const MhMoment *moment, G_GNUC_UNUSED guint mode)
{
    static const guint days_before[MONTHS + 1] = { 0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };
    guint year = moment->year;
    gboolean is_leap = year % 4 == 0 && year > 0 && (year % 100 != 0 || year % 400 == 0);
    return days_before[moment->month] + (guint)(is_leap && moment->month > 2) + moment->day;
}

static gint64
to_days(const MhMoment *moment, guint mode)
{
    return first_day_of(moment->year) + day_of_year(moment, mode) - 1;
}

static gint64
time_to_sec(const MhMoment *moment, G_GNUC_UNUSED guint mode)
{
    gint64 seconds = ((gint64)moment->hour * 60 + moment->minute) * 60 + moment->second;
    return moment->is_negative ? -seconds : seconds;
}

static gint64
to_seconds(const MhMoment *moment, guint mode)
{
    return to_days(moment, mode) * DAY_SECONDS + time_to_sec(moment, mode);
}

/* A TIMESTAMP is carried in UTC. */
static gint64
unix_timestamp(const MhMoment *moment, guint mode)
{
    return moment->month != 0 ? to_seconds(moment, mode) - (gint64)EPOCH_DAYS * DAY_SECONDS : 0;
}

/* From 0, in a week that begins on Monday or on Sunday. */
static gint64
place_in_week(gint64 day, gboolean from_monday)
{
    return ((day + (from_monday ? 5 : 6)) % 7 + 7) % 7;
}

static gint64
first_week_of(gint64 year, guint mode)
{
    gint64 day = first_day_of(year);
    gint64 place = place_in_week(day, mode % 2 == 1);
    gboolean takes_four_days = mode == 1 || mode == 3 || mode == 4 || mode == 6;
    return day - place + (place < (takes_four_days ? 4 : 1) ? 0 : 7);
}

static gint64
year_and_week(const MhMoment *moment, guint mode)
{
    gint64 day = to_days(moment, mode);
    gint64 year = moment->year;
    year += day < first_week_of(year, mode) ? -1 : day >= first_week_of(year + 1, mode);
    return year * 100 + (day - first_week_of(year, mode)) / 7 + 1;
}

#define DEFINE(name, result)                                                                                           \
    static gint64 name(const MhMoment *moment, G_GNUC_UNUSED guint mode)                                               \
    {                                                                                                                  \
        return result;                                                                                                 \
    }

DEFINE(get_year, moment->year)
DEFINE(get_quarter, (moment->month + 2) / 3)
DEFINE(get_month, moment->month)
DEFINE(get_year_month, moment->year * 100 + moment->month)
DEFINE(get_day, moment->day)
DEFINE(get_day_hour, moment->day * 100 + moment->hour)
DEFINE(get_weekday, place_in_week(to_days(moment, mode), TRUE))
DEFINE(get_day_of_week, place_in_week(to_days(moment, mode), FALSE) + 1)
DEFINE(get_hour, moment->hour)
DEFINE(get_minute, moment->minute)
DEFINE(get_second, moment->second)
DEFINE(get_microsecond, moment->microsecond)

static const MhCalendarFunction functions[] = {
    { "year", get_year, .needs = NEEDS_DATE },
    { "quarter", get_quarter, .needs = NEEDS_DATE },
    { "month", get_month, .needs = NEEDS_DATE },
    { "year_month", get_year_month, .needs = NEEDS_DATE },
    { "day", get_day, .needs = NEEDS_DATE },
    { "dayofmonth", get_day, .needs = NEEDS_DATE },
    { "day_hour", get_day_hour, .needs = NEEDS_DATE },
    { "weekday", get_weekday, .needs = NEEDS_REAL_DAY },
    { "dayofweek", get_day_of_week, .needs = NEEDS_REAL_DAY },
    { "dayofyear", day_of_year, .needs = NEEDS_REAL_DAY },
    { "yearweek", year_and_week, .needs = NEEDS_REAL_DAY, .has_mode = TRUE },
    { "to_days", to_days, .needs = NEEDS_REAL_DAY },
    { "to_seconds", to_seconds, .needs = NEEDS_REAL_DAY },
    { "unix_timestamp", unix_timestamp, .needs = NEEDS_TIMESTAMP, .keeps_fraction = TRUE },
    { "time_to_sec", time_to_sec, .needs = NEEDS_CLOCK, .keeps_fraction = TRUE },
    { "hour", get_hour, .needs = NEEDS_CLOCK },
    { "minute", get_minute, .needs = NEEDS_CLOCK },
    { "second", get_second, .needs = NEEDS_CLOCK },
    { "microsecond", get_microsecond, .needs = NEEDS_CLOCK },
};

const MhCalendarFunction *
mh_calendar_function(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_ascii_strcasecmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}
