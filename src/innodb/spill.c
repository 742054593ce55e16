#include <fcntl.h>
#include <unistd.h>

#include "myhaul/base/mutex.h"
#include "myhaul/io/scratch.h"
#include "stretch.h"

#define SCAN_BLOCK ((gsize)64 * 1024)
/* Below this size the room is left until all of it is free, since ext4 writes a range to the disk before it punches. */
#define LARGE_FILE ((guint64)1 << 30)

struct MhSpill {
    int fd;

    pthread_mutex_t lock;
    guint64 size;
    guint64 reserved; /* of that, and not released */
};

MhSpill *
mh_spill_new(int directory, GError **error)
{
    int fd = mh_scratch_open(directory, error);
    if (fd < 0)
        return NULL;
    MhSpill *self = g_new0(MhSpill, 1);
    self->fd = fd;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_spill_free(MhSpill *self)
{
    pthread_mutex_destroy(&self->lock);
    close(self->fd);
    g_free(self);
}

MhStretch
mh_stretch_reserve(MhSpill *spill, guint64 length)
{
    MH_LOCK_SCOPE(&spill->lock);
    spill->size += length;
    spill->reserved += length;
    return (MhStretch){ .fd = spill->fd, .offset = spill->size - length, .length = length };
}

gboolean
mh_stretch_write(const MhStretch *self, guint64 at, const void *data, gsize length, GError **error)
{
    return mh_scratch_write(self->fd, self->offset + at, data, length, error);
}

gboolean
mh_stretch_read(const MhStretch *self, guint64 at, void *data, gsize length, GError **error)
{
    return mh_scratch_read(self->fd, self->offset + at, data, length, error);
}

static gboolean
is_large(MhSpill *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->size > LARGE_FILE;
}

/* Room that the file system does not take back is only wasted. */
void
mh_stretch_release(const MhStretch *self, MhSpill *spill)
{
    if (self->length > SCAN_BLOCK && is_large(spill))
        (void)fallocate(self->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)self->offset, (off_t)self->length);
    MH_LOCK_SCOPE(&spill->lock);
    spill->reserved -= self->length;
    if (spill->reserved == 0 && ftruncate(spill->fd, 0) == 0)
        spill->size = 0;
}

gboolean
mh_stretch_writer_flush(MhStretchWriter *self, GError **error)
{
    gsize length = self->used;
    self->used = 0;
    self->written += length;
    return length == 0 || mh_stretch_write(&self->stretch, self->written - length, self->block, length, error);
}

void
mh_stretch_writer_clear(MhStretchWriter *self)
{
    g_clear_pointer(&self->block, g_free);
}

static gboolean
read_block(MhEntryCursor *self, GError **error)
{
    gsize kept = self->end - self->start;
    if (self->block == NULL) {
        self->block_size = (gsize)MAX(MIN(self->block_size, self->rest.length), sizeof(MhPackedEntry));
        self->block = g_malloc(self->block_size + KEY_SLACK);
    }
    memmove(self->block, self->block + self->start, kept);
    if (kept >= sizeof(MhPackedEntry) && mh_packed_length(self->block) > self->block_size) {
        self->block_size = mh_packed_length(self->block);
        self->block = g_realloc(self->block, self->block_size + KEY_SLACK);
    }
    MhStretch next = mh_stretch_slice(&self->rest, 0, MIN(self->block_size - kept, self->rest.length));
    self->rest = mh_stretch_slice(&self->rest, next.length, self->rest.length);
    self->start = 0;
    self->end = kept + (gsize)next.length;
    memset(self->block + self->end, 0, KEY_SLACK);
    return mh_stretch_read(&next, 0, self->block + kept, (gsize)next.length, error);
}

gboolean
mh_entry_cursor_refill(MhEntryCursor *self, GError **error)
{
    if (g_cancellable_set_error_if_cancelled(self->cancellable, error))
        return FALSE;
    do {
        if (self->rest.length == 0) {
            mh_fail(error, MH_ERROR_FAILED, "a temporary file has been damaged");
            return FALSE;
        }
        if (!read_block(self, error))
            return FALSE;
    } while (!mh_entry_cursor_holds_entry(self));
    return TRUE;
}

void
mh_entry_cursor_clear(MhEntryCursor *self)
{
    g_clear_pointer(&self->block, g_free);
}

gboolean
mh_stretch_scan(const MhStretch *self, MhEntryFunc take, gpointer data, GCancellable *cancellable, GError **error)
{
    g_auto(MhEntryCursor) cursor = { .rest = *self, .block_size = SCAN_BLOCK, .cancellable = cancellable };
    while (mh_entry_cursor_left(&cursor) > 0) {
        MhIndexEntry entry;
        if (!mh_entry_cursor_next(&cursor, &entry, error))
            return FALSE;
        if (!take(data, &entry, error))
            return FALSE;
    }
    return TRUE;
}
