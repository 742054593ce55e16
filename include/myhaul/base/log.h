/* Messages and progress for people, on stderr and in the log file. Any thread may call. */
#pragma once

#include <glib.h>

typedef struct MhLog MhLog;

typedef enum {
    MH_LOG_ERROR,
    MH_LOG_WARNING,
    MH_LOG_NOTE, /* what an option of mydumper's does here */
    MH_LOG_INFO,
    MH_LOG_DETAIL, /* shown with -v */
} MhLogLevel;

typedef enum {
    MH_LOG_TEXT,
    MH_LOG_JSON, /* an object on each line, with "time", "level" and "message" */
} MhLogFormat;

/* Writes messages up to `level` to `fd`, which stays the caller's. */
MhLog *mh_log_new(int fd, MhLogLevel level, MhLogFormat format);
/* Also appends every message, with a timestamp, to the file at `path`, which it may empty first. */
gboolean mh_log_add_file(MhLog *self, const char *path, gboolean empties, GError **error);
void mh_log_free(MhLog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLog, mh_log_free)

/* Writes one line, led by "error: ", "warning: " or "note: " at those levels. Names and server messages may be passed
 * as they are: control characters, line ends included, and bytes that are not UTF-8 are made visible and harmless. */
void mh_log(MhLog *self, MhLogLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);
guint mh_log_warning_count(MhLog *self);

/* The width of the terminal, or 0 when the log does not go to one. */
guint mh_log_terminal_width(MhLog *self);
/* Keeps `line` on the terminal below all messages, until it is replaced, or removed by NULL. */
void mh_log_set_status(MhLog *self, const char *line);
