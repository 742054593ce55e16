/* The file of a tablespace, page by page. Any thread may call. */
#pragma once

#include "format.h"

typedef struct {
    int fd;
    gboolean has_full_checksum; /* MariaDB's full_crc32 */
    guint64 lsn;
    guint32 space;
} MhPageFile;

/* Takes the kind of checksum from the first page of an exported tablespace, and proves it on that page. */
gboolean mh_page_file_init(MhPageFile *self, int fd, const guint8 *first_page, GError **error);
/* Fills in the page's number, and its checksum. */
void mh_page_stamp(const MhPageFile *self, guint8 *page, guint32 number);
/* Stamps it first. */
gboolean mh_page_write(const MhPageFile *self, guint8 *page, guint32 number, GError **error);
/* Sets FIL_PAGE_PREV or FIL_PAGE_NEXT in a page that has been written. */
gboolean mh_page_relink(const MhPageFile *self, guint32 number, guint side, guint32 sibling, GError **error);
