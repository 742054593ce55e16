/* Option files in the stock client's syntax, as settings. */
#pragma once

#include "setting.h"

/* The servers that have an option group of their own, with nothing but the options of a connection. */
typedef enum {
    MH_SIDE_SOURCE,
    MH_SIDE_TARGET,
    MH_SIDE_REPLICATION,
    MH_ENDPOINTS,
} MhSide;

/* All of it is borrowed, and the arrays are appended to. */
struct MhOptionFiles {
    const MhCommand *command;
    GPtrArray *settings;
    GPtrArray *warnings; /* strings */
    GPtrArray *details;
    GPtrArray *sides[MH_ENDPOINTS]; /* the settings of those groups; NULL for one that is to be passed over */
    GPtrArray *rules;               /* MhRule; NULL for a command that no rule concerns */
    gboolean is_theirs;             /* the command is mydumper or myloader, whose groups count in place of myhaul's */
    GPtrArray *lines;               /* MhOptionLine: of those groups, less the connection's options; may be NULL */
    const char *group_suffix;       /* a group with it counts as that without; may be NULL */
};

/* `given` is the option's value, or NULL for that of the stock clients' variables. Returns NULL if there is none. */
char *mh_group_suffix(const char *given, char **environment);

/* Reads `path` and what it includes. A file that does not exist is an error only if it is `required`. */
gboolean mh_option_file_read(const MhOptionFiles *files, const char *path, gboolean required, GError **error);
/* Those of the stock client, with `extra`, unless that is NULL, before the user's own. */
gboolean mh_option_files_read_standard(const MhOptionFiles *files, const char *extra, char **environment,
                                       const char *system_directory, GError **error);
