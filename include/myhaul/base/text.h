/* Text for people. The caller owns each result. */
#pragma once

#include <glib.h>

/* `text` with control characters and invalid UTF-8 written as \xNN, so that it cannot control a terminal. */
char *mh_text_printable(const char *text);
/* "1,234,567" */
char *mh_text_count(guint64 count);
/* "12.3 MB" */
char *mh_text_size(guint64 bytes);
/* "0.42 s", "3 min 07 s", "2 h 05 min" */
char *mh_text_duration(double seconds);
/* "2026-01-31T23:59:59Z", for seconds since 1970. */
char *mh_text_time(gint64 time);
char *mh_text_time_now(void);
gint64 mh_time_now(void);
/* Reads an ISO 8601 date, with or without a time of day. A space may stand for the T. Without a zone, it is local. */
gboolean mh_text_parse_time(const char *text, gint64 *time);
