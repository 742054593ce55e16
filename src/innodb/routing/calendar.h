/* The servers' functions of dates and times. */
#pragma once

#include "myhaul/model/catalog.h"

typedef struct {
    guint year;
    guint month;
    guint day;
    guint hour;
    guint minute;
    guint second;
    guint microsecond;
    gboolean is_negative;
} MhMoment;

/* Reads a date, perhaps with a time, or without `has_date` a time. Its parts need no leading zeros. */
gboolean mh_moment_read(MhMoment *self, MhValue text, gboolean has_date);

typedef struct {
    const char *name; /* of the function, or of the unit of EXTRACT */
    gint64 (*compute)(const MhMoment *moment, guint mode);
    enum {
        NEEDS_CLOCK,
        NEEDS_DATE,
        NEEDS_REAL_DAY, /* it is NULL where the month or the day is 0 */
        NEEDS_TIMESTAMP,
    } needs;
    gboolean has_mode;
    gboolean keeps_fraction;
} MhCalendarFunction;

#define MOST_WEEK_MODE 7

/* NULL for a name that is not known. */
const MhCalendarFunction *mh_calendar_function(const char *name);
