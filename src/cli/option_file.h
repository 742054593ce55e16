/* Option files in the stock client's syntax, as settings. */
#pragma once

#include "setting.h"

/* The servers that have an option group of their own, with nothing but the options of a connection. */
typedef enum {
    MH_SIDE_SOURCE,
    MH_SIDE_TARGET,
    MH_SIDE_REPLICATION,
    MH_SIDES,
} MhSide;

/* All of it is borrowed, and the arrays are appended to. */
typedef struct {
    const MhCommand *command;
    GPtrArray *settings;
    GPtrArray *warnings; /* strings */
    GPtrArray *details;
    GPtrArray *sides[MH_SIDES]; /* the settings of those groups; NULL for one that is to be passed over */
    GPtrArray *rules;           /* MhRule; NULL for a command that does not dump */
} MhOptionFiles;

/* Reads `path` and what it includes. A file that cannot be opened is an error only if it is `required`. */
gboolean mh_option_file_read(const MhOptionFiles *files, const char *path, gboolean required, GError **error);
