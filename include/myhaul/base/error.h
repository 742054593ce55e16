/* Error kinds. Each maps to one exit status; an error from any other domain means "failed". */
#pragma once

#include <gio/gio.h>

#include "myhaul/base/foreach.h"

#define MH_ERROR (mh_error_quark())
GQuark mh_error_quark(void);

/* The values are the exit statuses. */
typedef enum {
    MH_ERROR_FAILED = 1,
    MH_ERROR_USAGE = 2,   /* wrong usage or configuration; nothing was touched */
    MH_ERROR_DAMAGED = 3, /* the dump is damaged or incomplete, or the server differs from it */
    MH_ERROR_BUSY = 4,    /* try later */
} MhErrorCode;

/* Sets `error` and returns FALSE. */
gboolean mh_fail(GError **error, MhErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Sets a G_IO_ERROR reading "<format>: <strerror(number)>" and returns FALSE. */
gboolean mh_fail_errno(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Says what was being done, in front of an error that is already set, and returns FALSE. */
gboolean mh_fail_while(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends the way out to an error that is already set, and returns FALSE. */
gboolean mh_fail_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

int mh_error_exit_status(const GError *error);

/* Whether `failure` is NULL. If it is not, it is moved to `error`. */
gboolean mh_propagate(GError **failure, GError **error);
/* The same, but one kind of failure counts as none, and stays where it is. */
gboolean mh_propagate_unless(GError **failure, GQuark domain, int code, GError **error);
