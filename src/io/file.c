/* Streams over a file descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "drivers.h"

#define WRITE_BEHIND ((off_t)4 * 1024 * 1024)

typedef struct {
    MhSink sink;
    int fd;
    char *label;
    off_t written;
    off_t handed_over;
} FileSink;

/* Sets the disk going without waiting for it, so that little is left for the final sync, which reports errors. */
static void
start_writeback(FileSink *self)
{
    (void)sync_file_range(self->fd, self->handed_over, self->written - self->handed_over, SYNC_FILE_RANGE_WRITE);
    self->handed_over = self->written;
}

static gboolean
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    FileSink *self = (FileSink *)sink;
    for (gsize done = 0; done < length;) {
        ssize_t count = write(self->fd, (const char *)data + done, length - done);
        if (count < 0 && errno != EINTR)
            return mh_fail_errno(error, errno, "cannot write %s", self->label);
        done += (gsize)MAX(count, 0);
    }
    self->written += (off_t)length;
    if (self->written - self->handed_over >= WRITE_BEHIND)
        start_writeback(self);
    return TRUE;
}

static gboolean
sink_finish(MhSink *sink, GError **error)
{
    FileSink *self = (FileSink *)sink;
    if (self->handed_over > 0)
        start_writeback(self);
    int status = close(self->fd);
    self->fd = -1;
    return status == 0 || mh_fail_errno(error, errno, "cannot write %s", self->label);
}

static void
sink_free(MhSink *sink)
{
    FileSink *self = (FileSink *)sink;
    if (self->fd >= 0)
        close(self->fd);
    g_free(self->label);
    g_free(self);
}

MhSink *
mh_file_sink_new(int fd, const char *label)
{
    FileSink *self = g_new(FileSink, 1);
    *self = (FileSink){ { sink_write, sink_finish, sink_free }, fd, g_strdup(label), 0, 0 };
    return &self->sink;
}

typedef struct {
    MhSource source;
    int fd;
} FileSource;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    ssize_t count = 0;
    while ((count = read(((FileSource *)source)->fd, buffer, size)) < 0 && errno == EINTR)
        continue;
    if (count < 0)
        mh_fail_errno(error, errno, "cannot read it");
    return count;
}

static void
source_free(MhSource *source)
{
    close(((FileSource *)source)->fd);
    g_free(source);
}

MhSource *
mh_file_source_new(int fd)
{
    FileSource *self = g_new(FileSource, 1);
    *self = (FileSource){ { source_read, source_free }, fd };
    return &self->source;
}
