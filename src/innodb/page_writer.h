/* Takes pages of one segment, and writes neighbours together. Use it from one thread at a time. */
#pragma once

#include "space.h"

/* The caller sets `space` and `segment`, and leaves the rest zero. */
typedef struct {
    MhSpace *space;
    MhSegment *segment;
    MhPageClaim claim;
    guint8 *buffer;
    guint32 first_buffered;
    guint buffered_count;
} MhPageWriter;

#define BUFFERED_PAGES 16
#define FIELD_REF_SIZE 20

guint32 mh_page_writer_take_page(MhPageWriter *self);
gboolean mh_page_writer_write(MhPageWriter *self, const guint8 *page, guint32 number, GError **error);
/* Writes a value into a chain of pages, and fills in what a record holds in its place. */
gboolean mh_page_writer_write_blob(MhPageWriter *self, MhValue value, guint8 reference[FIELD_REF_SIZE], GError **error);
/* Call it after the last page. The writer may then be given another space. */
gboolean mh_page_writer_finish(MhPageWriter *self, GError **error);
void mh_page_writer_clear(MhPageWriter *self);
