/* Where things lie in InnoDB's pages. Its numbers are big-endian. */
#pragma once

#include "myhaul/innodb/builder.h"

#define PAGE_BYTES MH_INNODB_PAGE_SIZE
#define NO_PAGE G_MAXUINT32

/* In every page. */
enum {
    PAGE_NUMBER = 4,
    PAGE_PREVIOUS = 8,
    PAGE_NEXT = 12,
    PAGE_LSN = 16,
    PAGE_TYPE = 24,
    PAGE_SPACE = 34,
    PAGE_BODY = 38,
    PAGE_TRAILER = PAGE_BYTES - 8,
};

enum {
    PAGE_TYPE_INODES = 3,
    PAGE_TYPE_BITMAP = 5,
    PAGE_TYPE_DESCRIPTORS = 9,
    PAGE_TYPE_BLOB = 10,
    PAGE_TYPE_INDEX = 17855,
};

/* Before a record's origin, and after its lengths and NULLs. */
#define RECORD_HEADER 5
/* With its header: less than half of an empty page. */
#define LARGEST_RECORD 8125

static inline void
mh_put(void *to, guint size, guint64 number)
{
    for (guint8 *byte = (guint8 *)to + size; byte != to; number >>= 8)
        *--byte = (guint8)number;
}

static inline guint64
mh_get(const void *from, guint size)
{
    guint64 number = 0;
    for (guint i = 0; i < size; i++)
        number = number << 8 | ((const guint8 *)from)[i];
    return number;
}
