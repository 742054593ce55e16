#include "page_writer.h"

#include "myhaul/io/scratch.h"

enum {
    BLOB_LENGTH = FIL_PAGE_DATA,
    BLOB_NEXT = FIL_PAGE_DATA + 4,
    BLOB_DATA = FIL_PAGE_DATA + 8,
};

guint32
mh_page_writer_take_page(MhPageWriter *self)
{
    return mh_space_take_page(self->space, self->segment, &self->claim);
}

static gboolean
flush(MhPageWriter *self, GError **error)
{
    gsize length = (gsize)self->buffered_count * PAGE_BYTES;
    self->buffered_count = 0;
    return mh_scratch_write(mh_space_file(self->space)->fd, (guint64)self->first_buffered * PAGE_BYTES, self->buffer,
                            length, error);
}

gboolean
mh_page_writer_write(MhPageWriter *self, const guint8 *page, guint32 number, GError **error)
{
    if ((self->buffered_count == BUFFERED_PAGES || number != self->first_buffered + self->buffered_count) &&
        !flush(self, error))
        return FALSE;
    if (self->buffer == NULL)
        self->buffer = g_malloc((gsize)BUFFERED_PAGES * PAGE_BYTES);
    if (self->buffered_count == 0)
        self->first_buffered = number;
    guint8 *copy = memcpy(self->buffer + (gsize)self->buffered_count++ * PAGE_BYTES, page, PAGE_BYTES);
    mh_page_stamp(mh_space_file(self->space), copy, number);
    return TRUE;
}

/* MySQL 8 writes another layout, but reads this one, as it does in every table that was upgraded from 5.7. */
gboolean
mh_page_writer_write_blob(MhPageWriter *self, MhValue value, guint8 reference[FIELD_REF_SIZE], GError **error)
{
    guint32 number = mh_page_writer_take_page(self);
    mh_put(reference, 4, mh_space_file(self->space)->space);
    mh_put(reference + 4, 4, number);
    mh_put(reference + 8, 4, FIL_PAGE_DATA);
    mh_put(reference + 12, 8, value.length);
    while (number != FIL_NULL) {
        gsize length = MIN(value.length, (gsize)PAGE_TRAILER - BLOB_DATA);
        guint32 next = length < value.length ? mh_page_writer_take_page(self) : FIL_NULL;
        guint8 page[PAGE_BYTES] = { 0 };
        mh_put(page + FIL_PAGE_PREV, 4, FIL_NULL);
        mh_put(page + FIL_PAGE_NEXT, 4, FIL_NULL);
        mh_put(page + FIL_PAGE_TYPE, 2, FIL_PAGE_TYPE_BLOB);
        mh_put(page + BLOB_LENGTH, 4, length);
        mh_put(page + BLOB_NEXT, 4, next);
        memcpy(page + BLOB_DATA, value.data, length);
        if (!mh_page_writer_write(self, page, number, error))
            return FALSE;
        value = (MhValue){ value.data + length, value.length - length };
        number = next;
    }
    return TRUE;
}

gboolean
mh_page_writer_finish(MhPageWriter *self, GError **error)
{
    mh_space_release_claim(self->space, self->segment, &self->claim);
    return flush(self, error);
}

void
mh_page_writer_clear(MhPageWriter *self)
{
    g_free(self->buffer);
}
