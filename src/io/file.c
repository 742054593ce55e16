#include "myhaul/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define CANCEL_POLL_MS 100
#define PIPE_SIZE (1024 * 1024)
#define WRITEBACK_STEP ((off_t)4 * 1024 * 1024)

typedef struct {
    MhSink sink;
    int fd;
    char *label;
    off_t written;
    off_t writeback_end;
} FileSink;

/* Sets the disk going without waiting for it, so that little is left for the final sync, which reports errors. */
static void
start_writeback(FileSink *self)
{
    (void)sync_file_range(self->fd, self->writeback_end, self->written - self->writeback_end, SYNC_FILE_RANGE_WRITE);
    self->writeback_end = self->written;
}

static gboolean
file_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    FileSink *self = (FileSink *)sink;
    for (gsize done = 0; done < length;) {
        ssize_t count = write(self->fd, (const char *)data + done, length - done);
        if (count < 0 && errno != EINTR)
            return mh_fail_errno(error, errno, "cannot write %s", self->label);
        done += (gsize)MAX(count, 0);
    }
    self->written += (off_t)length;
    if (self->written - self->writeback_end >= WRITEBACK_STEP)
        start_writeback(self);
    return TRUE;
}

static gboolean
file_finish(MhSink *sink, GError **error)
{
    FileSink *self = (FileSink *)sink;
    if (self->writeback_end > 0)
        start_writeback(self);
    int status = close(self->fd);
    self->fd = -1;
    return status == 0 || mh_fail_errno(error, errno, "cannot write %s", self->label);
}

static void
file_free(MhSink *sink)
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
    *self = (FileSink){ .sink = { .write = file_write, .finish = file_finish, .free = file_free },
                        .fd = fd,
                        .label = g_strdup(label) };
    return &self->sink;
}

static gboolean
wait_for(int fd, short event, GCancellable *cancellable, GError **error)
{
    while (!g_cancellable_set_error_if_cancelled(cancellable, error))
        if (poll(&(struct pollfd){ .fd = fd, .events = event }, 1, CANCEL_POLL_MS) > 0)
            return TRUE;
    return FALSE;
}

typedef struct {
    MhSink sink;
    int fd;
    int flags; /* as they were */
    GCancellable *cancellable;
} PipeSink;

static gboolean
fail_to_write(GError **error)
{
    if (errno == EPIPE)
        return mh_fail(error, MH_ERROR_FAILED, "the program that was reading the output has closed the pipe");
    return mh_fail_errno(error, errno, "cannot write to standard output");
}

static gboolean
pipe_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    const PipeSink *self = (const PipeSink *)sink;
    for (gsize done = 0; done < length;) {
        gssize count = write(self->fd, (const char *)data + done, length - done);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return fail_to_write(error);
        if (count < 0 && !wait_for(self->fd, POLLOUT, self->cancellable, error))
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

static gboolean
pipe_finish(MhSink *sink, GError **error)
{
    return fsync(((const PipeSink *)sink)->fd) == 0 || errno == EINVAL || errno == EROFS || fail_to_write(error);
}

static void
pipe_free(MhSink *sink)
{
    const PipeSink *self = (const PipeSink *)sink;
    fcntl(self->fd, F_SETFL, self->flags);
    g_free(sink);
}

MhSink *
mh_pipe_sink_new(int fd, GCancellable *cancellable)
{
    PipeSink *self = g_new(PipeSink, 1);
    *self = (PipeSink){ .sink = { .write = pipe_write, .finish = pipe_finish, .free = pipe_free },
                        .fd = fd,
                        .flags = fcntl(fd, F_GETFL),
                        .cancellable = cancellable };
    fcntl(fd, F_SETFL, self->flags | O_NONBLOCK);
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    return &self->sink;
}

typedef struct {
    MhSource source;
    int fd;
    gboolean is_pipe;
    GCancellable *cancellable;
} Source;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    const Source *self = (const Source *)source;
    while (!self->is_pipe || wait_for(self->fd, POLLIN, self->cancellable, error)) {
        gssize length = read(self->fd, buffer, size);
        if (length >= 0)
            return length;
        if (errno != EINTR && !(self->is_pipe && errno == EAGAIN)) {
            mh_fail_errno(error, errno, "cannot read it");
            break;
        }
    }
    return -1;
}

static void
source_free(MhSource *source)
{
    close(((Source *)source)->fd);
    g_free(source);
}

MhSource *
mh_file_source_new(int fd)
{
    return g_memdup2(&(Source){ .source = { .read = source_read, .free = source_free }, .fd = fd }, sizeof(Source));
}

MhSource *
mh_pipe_source_new(int fd, GCancellable *cancellable)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    Source *self = (Source *)mh_file_source_new(fd);
    self->is_pipe = TRUE;
    self->cancellable = cancellable;
    return &self->source;
}
