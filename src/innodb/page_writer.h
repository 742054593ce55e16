/* Takes pages of one segment, and writes neighbours together. Use it from one thread at a time. */
#pragma once

#include "space.h"

/* Start it with the first two, and the rest zeroed. */
typedef struct {
    MhSpace *space;
    MhSegment *segment;
    guint32 extent;
    guint8 *held;
    guint32 first_held;
    guint held_count;
} MhPageWriter;

#define BLOB_REFERENCE 20

guint32 mh_page_writer_take_page(MhPageWriter *self);
gboolean mh_page_writer_write(MhPageWriter *self, const guint8 *page, guint32 number, GError **error);
/* Writes a value into a chain of pages, and fills in what a record holds in its place. */
gboolean mh_page_writer_write_blob(MhPageWriter *self, MhValue value, guint8 reference[BLOB_REFERENCE], GError **error);
/* Writes what it holds. */
gboolean mh_page_writer_flush(MhPageWriter *self, GError **error);
void mh_page_writer_clear(MhPageWriter *self);
