/* The server's errors, by number and by kind. */
#pragma once

#include "myhaul/base/error.h"

/* The server's error numbers that callers act on. */
enum {
    MH_ER_DB_ACCESS_DENIED = 1044,
    MH_ER_ACCESS_DENIED = 1045,
    MH_ER_BAD_DATABASE = 1049,
    MH_ER_BAD_COLUMN = 1054,
    MH_ER_DUPLICATE_ENTRY = 1062,
    MH_ER_SYNTAX = 1064,
    MH_ER_TABLE_ACCESS_DENIED = 1142,
    MH_ER_NO_SUCH_TABLE = 1146,
    MH_ER_LOCK_WAIT_TIMEOUT = 1205,
    MH_ER_DEADLOCK = 1213,
    MH_ER_PRIVILEGE_NEEDED = 1227,
    MH_ER_OPTION_PREVENTS = 1290,
    MH_ER_NO_SUCH_ROUTINE = 1305,
    MH_ER_VIEW_INVALID = 1356,
    MH_ER_ARGUMENT_COUNT = 1582,
};

/* Whether the server refused one statement, and the connection lives on. */
gboolean mh_error_is_refusal(const GError *error);
/* Whether the connection is gone, or could not be made. */
gboolean mh_error_is_disconnection(const GError *error);
gboolean mh_error_is_denial(const GError *error);
/* A deadlock, or a lock wait that timed out. */
gboolean mh_error_is_contention(const GError *error);
