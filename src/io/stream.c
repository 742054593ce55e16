#include "myhaul/io/stream.h"

#include "myhaul/base/bytes.h"

#define BLOCK_SIZE ((gsize)128 * 1024)

gboolean
mh_sink_drain(MhSink *self, GString *text, GCancellable *cancellable, GError **error)
{
    gboolean written =
        !g_cancellable_set_error_if_cancelled(cancellable, error) && self->write(self, text->str, text->len, error);
    g_string_truncate(text, 0);
    return written;
}

void
mh_sink_free(MhSink *self)
{
    self->free(self);
}

void
mh_source_free(MhSource *self)
{
    self->free(self);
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

static void
memory_sink_free(MhSink *sink)
{
    g_free(sink);
}

MhSink *
mh_memory_sink_new(GString *buffer)
{
    MemorySink *self = g_new(MemorySink, 1);
    *self = (MemorySink){ { memory_write, memory_finish, memory_sink_free }, buffer };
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

static void
memory_source_free(MhSource *source)
{
    g_free(source);
}

MhSource *
mh_memory_source_new(const void *data, gsize length)
{
    MemorySource *self = g_new(MemorySource, 1);
    *self = (MemorySource){ { memory_read, memory_source_free }, data, length };
    return &self->source;
}

typedef struct {
    MhSource source;
    MhSource *next;
    guint64 size;
    guint64 seen;
} SizedSource;

static gssize
sized_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    SizedSource *self = (SizedSource *)source;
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
sized_free(MhSource *source)
{
    mh_source_free(((SizedSource *)source)->next);
    g_free(source);
}

MhSource *
mh_sized_source_new(MhSource *next, guint64 size)
{
    SizedSource *self = g_new(SizedSource, 1);
    *self = (SizedSource){ { sized_read, sized_free }, next, size, 0 };
    return &self->source;
}

typedef struct {
    MhSource source;
    MhSource *next;
    guint64 *count;   /* or NULL */
    GString *pending; /* read ahead, or NULL */
} PassingSource;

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

static void
passing_free(MhSource *source)
{
    PassingSource *self = (PassingSource *)source;
    g_clear_pointer(&self->pending, mh_string_free);
    mh_source_free(self->next);
    g_free(self);
}

MhSource *
mh_counting_source_new(MhSource *next, guint64 *count)
{
    return g_memdup2(&(PassingSource){ { passing_read, passing_free }, next, count, NULL }, sizeof(PassingSource));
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
    const PassingSource self = {
        { passing_read, passing_free }, next, NULL, g_string_new_len(start->str, (gssize)start->len)
    };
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

static gboolean
window_make_room(MhWindow *self, GError **error)
{
    gsize held = self->end - self->start;
    if (held > self->limit)
        return mh_fail(error, MH_ERROR_DAMAGED, "a line or row is longer than the limit of %zu bytes", self->limit);
    if (self->start > 0)
        memmove(self->buffer, self->buffer + self->start, held);
    self->start = 0;
    self->end = held;
    if (self->capacity - held >= BLOCK_SIZE / 2)
        return TRUE;

    gsize capacity = held + MIN(MAX(held, BLOCK_SIZE), self->limit - held + BLOCK_SIZE);
    char *buffer = g_try_realloc(self->buffer, capacity);
    if (buffer == NULL)
        return mh_fail(error, MH_ERROR_FAILED, "out of memory for a row of more than %zu bytes", held);
    self->buffer = buffer;
    self->capacity = capacity;
    return TRUE;
}

gssize
mh_window_fill(MhWindow *self, GError **error)
{
    if (!window_make_room(self, error))
        return -1;
    gssize length = self->source->read(self->source, self->buffer + self->end, self->capacity - self->end, error);
    if (length > 0)
        self->end += (gsize)length;
    return length;
}

gboolean
mh_window_next_line(MhWindow *self, char **line, gsize *length, GError **error)
{
    for (gsize searched = 0;;) {
        gsize held = self->end - self->start;
        char *end = held > searched ? memchr(self->buffer + self->start + searched, '\n', held - searched) : NULL;
        if (end != NULL) {
            *end = '\0';
            *line = self->buffer + self->start;
            *length = (gsize)(end - *line);
            self->start += *length + 1;
            return TRUE;
        }
        searched = held;
        gssize added = mh_window_fill(self, error);
        *line = NULL;
        if (added <= 0)
            return added == 0 && (held == 0 || mh_fail(error, MH_ERROR_DAMAGED, "its last line is cut short"));
    }
}

void
mh_window_clear(MhWindow *self)
{
    g_clear_pointer(&self->buffer, g_free);
}
