/* Where things lie in InnoDB's pages. Its numbers are big-endian. Here and in the other files, constants have
 * the names that they have in InnoDB's source, but each offset counts from the start of its page or structure. */
#pragma once

#include "myhaul/innodb/plan.h"

#define PAGE_BYTES MH_INNODB_PAGE_SIZE
#define FIL_NULL G_MAXUINT32

/* In every page. */
enum {
    FIL_PAGE_OFFSET = 4,
    FIL_PAGE_PREV = 8,
    FIL_PAGE_NEXT = 12,
    FIL_PAGE_LSN = 16,
    FIL_PAGE_TYPE = 24,
    FIL_PAGE_SPACE_ID = 34,
    FIL_PAGE_DATA = 38,
    PAGE_TRAILER = PAGE_BYTES - 8,
};

enum {
    FIL_PAGE_INODE = 3,
    FIL_PAGE_IBUF_BITMAP = 5,
    FIL_PAGE_TYPE_XDES = 9,
    FIL_PAGE_TYPE_BLOB = 10,
    FIL_PAGE_INDEX = 17855,
};

/* Before a record's origin, and after its lengths and NULLs. */
#define REC_N_NEW_EXTRA_BYTES 5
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
