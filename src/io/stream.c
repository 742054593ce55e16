#include "myhaul/io/stream.h"

#include "myhaul/base/bytes.h"

#define BLOCK_SIZE ((gsize)128 * 1024)

gboolean
mh_sink_drain(MhSink *self, GString *text, GCancellable *cancellable, GError **error)
{
    if (g_cancellable_set_error_if_cancelled(cancellable, error))
        return FALSE;
    gboolean is_written = self->write(self, text->str, text->len, error);
    g_string_truncate(text, 0);
    return is_written;
}

void
mh_sink_free(MhSink *self)
{
    if (self->free != NULL)
        self->free(self);
    else
        g_free(self);
}

void
mh_source_free(MhSource *self)
{
    if (self->free != NULL)
        self->free(self);
    else
        g_free(self);
}

typedef struct {
    MhSink sink;
    GString *buffer;
} MemorySink;

static gboolean
memory_write(MhSink *sink, const void *data, gsize length, G_GNUC_UNUSED GError **error)
{
    g_string_append_len(((MemorySink *)sink)->buffer, data, (gssize)length);
    return TRUE;
}

static gboolean
memory_finish(G_GNUC_UNUSED MhSink *sink, G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

MhSink *
mh_memory_sink_new(GString *buffer)
{
    MemorySink *self = g_new(MemorySink, 1);
    *self = (MemorySink){ .sink = { .write = memory_write, .finish = memory_finish }, .buffer = buffer };
    return &self->sink;
}

typedef struct {
    MhSource source;
    const char *data;
    gsize left;
} MemorySource;

static gssize
memory_read(MhSource *source, void *buffer, gsize size, G_GNUC_UNUSED GError **error)
{
    MemorySource *self = (MemorySource *)source;
    gsize length = MIN(size, self->left);
    if (length > 0) {
        memcpy(buffer, self->data, length);
        self->data += length;
        self->left -= length;
    }
    return (gssize)length;
}

MhSource *
mh_memory_source_new(const void *data, gsize length)
{
    MemorySource *self = g_new(MemorySource, 1);
    *self = (MemorySource){ .source.read = memory_read, .data = data, .left = length };
    return &self->source;
}

/* A filter that leaves the bytes as they are. */
typedef struct {
    MhSource source;
    MhSource *next;
    guint64 size;     /* that a sized source must have */
    guint64 seen;     /* of that size */
    guint64 *count;   /* of a counting source */
    GString *pending; /* what mh_source_peek() has read ahead */
} PassingSource;

static gssize
sized_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    PassingSource *self = (PassingSource *)source;
    gssize length = self->next->read(self->next, buffer, size, error);
    if (length < 0)
        return -1;
    self->seen += (guint64)length;
    if (self->seen > self->size)
        mh_fail(error, MH_ERROR_DAMAGED, "it holds more than the %" G_GUINT64_FORMAT " bytes recorded", self->size);
    else if (length == 0 && self->seen < self->size)
        mh_fail(error, MH_ERROR_DAMAGED, "it is truncated: %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " bytes",
                self->seen, self->size);
    else
        return length;
    return -1;
}

static void
passing_free(MhSource *source)
{
    PassingSource *self = (PassingSource *)source;
    g_clear_pointer(&self->pending, mh_string_free);
    mh_source_free(self->next);
    g_free(self);
}

MhSource *
mh_sized_source_new(MhSource *next, guint64 size)
{
    const PassingSource self = { .source = { .read = sized_read, .free = passing_free }, .next = next, .size = size };
    return g_memdup2(&self, sizeof self);
}

static gssize
passing_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    const PassingSource *self = (const PassingSource *)source;
    if (self->pending != NULL && self->pending->len > 0) {
        gsize length = MIN(size, self->pending->len);
        memcpy(buffer, self->pending->str, length);
        g_string_erase(self->pending, 0, (gssize)length);
        return (gssize)length;
    }
    gssize length = self->next->read(self->next, buffer, size, error);
    if (self->count != NULL && length > 0)
        *self->count += (guint64)length;
    return length;
}

MhSource *
mh_counting_source_new(MhSource *next, guint64 *count)
{
    const PassingSource self = { .source = { .read = passing_read, .free = passing_free },
                                 .next = next,
                                 .count = count };
    return g_memdup2(&self, sizeof self);
}

MhSource *
mh_source_peek(MhSource *next, GString *start, gsize length, GError **error)
{
    g_string_truncate(start, 0);
    for (gssize added = 1; added > 0 && start->len < length;) {
        char *room = mh_string_reserve(start, length);
        added = next->read(next, room, length - start->len, error);
        if (added < 0) {
            mh_source_free(next);
            return NULL;
        }
        mh_string_advance(start, room + added);
    }
    const PassingSource self = { .source = { .read = passing_read, .free = passing_free },
                                 .next = next,
                                 .pending = g_string_new_len(start->str, (gssize)start->len) };
    return g_memdup2(&self, sizeof self);
}

gboolean
mh_source_drain(MhSource *self, GString *into, guint64 limit, GCancellable *cancellable, GError **error)
{
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    for (guint64 total = 0; !g_cancellable_set_error_if_cancelled(cancellable, error);) {
        gssize length = self->read(self, block, BLOCK_SIZE, error);
        if (length <= 0)
            return length == 0;
        total += (guint64)length;
        if (total > limit)
            return mh_fail(error, MH_ERROR_DAMAGED, "it is larger than the limit of %" G_GUINT64_FORMAT " bytes",
                           limit);
        if (into != NULL)
            g_string_append_len(into, block, length);
    }
    return FALSE;
}
