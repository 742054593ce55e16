/* Text for people. The caller owns each result. */
#pragma once

#include <glib.h>

/* `text` with control characters and invalid UTF-8 written as \xNN, so that it cannot steer a terminal. */
char *mh_text_printable(const char *text);
/* "1,234,567" */
char *mh_text_count(guint64 count);
/* "12.3 MB" */
char *mh_text_size(guint64 bytes);
/* "0.42 s", "3 min 07 s", "2 h 05 min" */
char *mh_text_duration(double seconds);
