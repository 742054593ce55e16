/* The .cfg file, in which the server says how it has laid out an exported table. */
#pragma once

#include "format.h"

/* InnoDB's main types. */
typedef enum {
    DATA_VARCHAR = 1,
    DATA_CHAR = 2,
    DATA_FIXBINARY = 3,
    DATA_BINARY = 4,
    DATA_BLOB = 5,
    DATA_INT = 6,
    DATA_SYS = 8,
    DATA_FLOAT = 9,
    DATA_DOUBLE = 10,
    DATA_VARMYSQL = 12,
    DATA_MYSQL = 13,
    DATA_GEOMETRY = 14,
} MhMainType;

enum {
    DICT_CLUSTERED = 1,
    DICT_UNIQUE = 2,
};

typedef struct {
    const char *name;
    MhMainType type;
    guint size;
    gboolean nullable;
    gboolean is_unsigned;
    guint collation;
    guint mbminlen; /* the fewest and the most bytes of a character */
    guint mbmaxlen;
} MhCfgColumn;

typedef struct {
    const char *column;
    guint prefix;     /* bytes, or 0 */
    guint fixed_size; /* or 0, if the record holds its length */
    gboolean descending;
} MhCfgField;

typedef struct {
    const char *name;
    guint64 id;
    guint32 root;
    guint flags;
    guint declared_parts; /* the others are those of the primary key, or the rest of the row */
    guint unique_parts;
    guint nullable_parts;
    GArray *parts;
} MhCfgIndex;

typedef struct {
    gboolean is_mariadb;
    gboolean is_compact; /* its row format, which is otherwise DYNAMIC */
    GArray *columns;
    GArray *indexes; /* the clustered one first */
} MhCfgFile;

/* Borrows `file`, into which the names point. */
MhCfgFile *mh_cfg_file_parse(GBytes *file, GError **error);
void mh_cfg_file_free(MhCfgFile *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhCfgFile, mh_cfg_file_free)
