#include "myhaul/io/window.h"

#define BLOCK_SIZE ((gsize)128 * 1024)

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
    char *buffer = g_try_realloc(self->buffer, capacity + MH_WINDOW_SLACK);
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
    memset(self->buffer + self->end, 0, MH_WINDOW_SLACK);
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
