/* Option files in the stock client's syntax, as settings. */
#pragma once

#include "setting.h"

/* All of it is borrowed, and the arrays are appended to. */
typedef struct {
    const MhCommand *command;
    GPtrArray *settings;
    GPtrArray *warnings; /* strings */
    GPtrArray *details;
} MhOptionFiles;

/* Reads `path` and what it includes. A file that cannot be opened is an error only if it is `required`. */
gboolean mh_option_file_read(const MhOptionFiles *files, const char *path, gboolean required, GError **error);
