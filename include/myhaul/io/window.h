/* A window on a source, which grows until it holds a whole record. */
#pragma once

#include "myhaul/io/stream.h"

/* So many bytes after its end can be read. */
#define MH_WINDOW_SLACK 64

typedef struct {
    MhSource *source; /* borrowed */
    gsize limit;      /* a longer record is MH_ERROR_DAMAGED */
    char *buffer;
    gsize capacity;
    gsize start; /* of the bytes not consumed yet */
    gsize end;
} MhWindow;

/* Reads more, which may move the unconsumed bytes. Returns as `read` does. */
gssize mh_window_fill(MhWindow *self, GError **error);
/* Consumes a line and puts NUL for its line end. `*line` is NULL at the end; a line that has no end is damage. */
gboolean mh_window_next_line(MhWindow *self, char **line, gsize *length, GError **error);
void mh_window_clear(MhWindow *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhWindow, mh_window_clear)
