/* The .cfg file, in which the server says how it has laid out an exported table. */
#pragma once

#include "format.h"

/* InnoDB's main types. */
typedef enum {
    MAIN_LATIN1_VARCHAR = 1,
    MAIN_LATIN1_CHAR = 2,
    MAIN_FIXED_BINARY = 3,
    MAIN_BINARY = 4,
    MAIN_BLOB = 5,
    MAIN_INTEGER = 6,
    MAIN_SYSTEM = 8,
    MAIN_FLOAT = 9,
    MAIN_DOUBLE = 10,
    MAIN_VARCHAR = 12,
    MAIN_CHAR = 13,
    MAIN_GEOMETRY = 14,
} MhMainType;

enum {
    INDEX_CLUSTERED = 1,
    INDEX_UNIQUE = 2,
};

typedef struct {
    const char *name;
    MhMainType type;
    guint size;
    gboolean nullable;
    gboolean is_unsigned;
    guint collation;
    guint narrowest; /* bytes of a character */
    guint widest;
} MhDescribedColumn;

typedef struct {
    const char *column;
    guint prefix;     /* bytes, or 0 */
    guint fixed_size; /* or 0, if the record holds its length */
    gboolean descending;
} MhDescribedPart;

typedef struct {
    const char *name;
    guint64 id;
    guint32 root;
    guint flags;
    guint declared_parts; /* the others are those of the primary key, or the rest of the row */
    guint unique_parts;
    guint nullable_parts;
    GArray *parts;
} MhDescribedIndex;

typedef struct {
    gboolean is_mariadb;
    GArray *columns;
    GArray *indexes; /* the clustered one first */
} MhDescription;

/* Borrows `file`, into which the names point. */
MhDescription *mh_description_parse(GBytes *file, GError **error);
void mh_description_free(MhDescription *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDescription, mh_description_free)
