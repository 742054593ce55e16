/* Packed entries that lie one after another in a spill. Any thread may call, each with its own writers and cursors. */
#pragma once

#include "batch.h"
#include "myhaul/innodb/spill.h"

typedef struct {
    int fd;
    guint64 offset;
    guint64 length;
} MhStretch;

/* Returns room for `length` bytes. */
MhStretch mh_stretch_reserve(MhSpill *spill, guint64 length);
/* Both count `at` from its start. */
gboolean mh_stretch_write(const MhStretch *self, guint64 at, const void *data, gsize length, GError **error);
gboolean mh_stretch_read(const MhStretch *self, guint64 at, void *data, gsize length, GError **error);
/* Gives back the room of one that was reserved. */
void mh_stretch_release(const MhStretch *self, MhSpill *spill);

static inline MhStretch
mh_stretch_slice(const MhStretch *self, guint64 start, guint64 end)
{
    MhStretch slice = *self;
    slice.offset += start;
    slice.length = end - start;
    return slice;
}

/* Fills a stretch. The caller sets `stretch`, and leaves the rest zero. */
typedef struct {
    MhStretch stretch;
    guint64 written;
    guint8 *block;
    gsize used;
} MhStretchWriter;

#define WRITER_BLOCK ((gsize)128 * 1024)

gboolean mh_stretch_writer_flush(MhStretchWriter *self, GError **error);
void mh_stretch_writer_clear(MhStretchWriter *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhStretchWriter, mh_stretch_writer_clear)

static inline gboolean
mh_stretch_writer_add(MhStretchWriter *self, const MhIndexEntry *entry, GError **error)
{
    if (G_UNLIKELY(self->block == NULL))
        self->block = g_malloc(WRITER_BLOCK + LARGEST_PACKED_ENTRY);
    self->used += mh_entry_pack(entry, self->block + self->used);
    return self->used < WRITER_BLOCK || mh_stretch_writer_flush(self, error);
}

/* Reads the entries of a stretch. The caller sets the first three members, and leaves the rest zero. */
typedef struct {
    MhStretch rest; /* not read yet */
    gsize block_size;
    GCancellable *cancellable;
    guint8 *block;
    gsize start;
    gsize end;
} MhEntryCursor;

gboolean mh_entry_cursor_refill(MhEntryCursor *self, GError **error);
void mh_entry_cursor_clear(MhEntryCursor *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhEntryCursor, mh_entry_cursor_clear)

/* How many bytes it has yet to pass. */
static inline guint64
mh_entry_cursor_left(const MhEntryCursor *self)
{
    return self->rest.length + (self->end - self->start);
}

static inline gboolean
mh_entry_cursor_holds_entry(const MhEntryCursor *self)
{
    gsize held = self->end - self->start;
    return held >= sizeof(MhPackedEntry) && held >= mh_packed_length(self->block + self->start);
}

/* Call it only while bytes are left. The entry lasts until the next call, and is followed by KEY_SLACK bytes. */
static inline gboolean
mh_entry_cursor_next(MhEntryCursor *self, MhIndexEntry *entry, GError **error)
{
    if (G_UNLIKELY(!mh_entry_cursor_holds_entry(self)) && !mh_entry_cursor_refill(self, error))
        return FALSE;
    self->start += mh_entry_unpack(self->block + self->start, entry);
    return TRUE;
}

typedef gboolean (*MhEntryFunc)(gpointer data, const MhIndexEntry *entry, GError **error);

/* Passes on each of its entries. */
gboolean mh_stretch_scan(const MhStretch *self, MhEntryFunc take, gpointer data, GCancellable *cancellable,
                         GError **error);
