/* Streams over a pipe, whose other end may stall for any time. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "myhaul/io/stream.h"

#define CANCEL_POLL_MS 100
#define PIPE_SIZE (1024 * 1024)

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
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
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
sink_finish(MhSink *sink, GError **error)
{
    return fsync(((const PipeSink *)sink)->fd) == 0 || errno == EINVAL || errno == EROFS || fail_to_write(error);
}

static void
sink_free(MhSink *sink)
{
    const PipeSink *self = (const PipeSink *)sink;
    fcntl(self->fd, F_SETFL, self->flags);
    g_free(sink);
}

MhSink *
mh_pipe_sink_new(int fd, GCancellable *cancellable)
{
    PipeSink *self = g_new(PipeSink, 1);
    *self = (PipeSink){ { sink_write, sink_finish, sink_free }, fd, fcntl(fd, F_GETFL), cancellable };
    fcntl(fd, F_SETFL, self->flags | O_NONBLOCK);
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    return &self->sink;
}

typedef struct {
    MhSource source;
    int fd;
    GCancellable *cancellable;
} PipeSource;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    const PipeSource *self = (const PipeSource *)source;
    while (wait_for(self->fd, POLLIN, self->cancellable, error)) {
        gssize length = read(self->fd, buffer, size);
        if (length >= 0)
            return length;
        if (errno != EAGAIN && errno != EINTR) {
            mh_fail_errno(error, errno, "cannot read it");
            break;
        }
    }
    return -1;
}

static void
source_free(MhSource *source)
{
    close(((PipeSource *)source)->fd);
    g_free(source);
}

MhSource *
mh_pipe_source_new(int fd, GCancellable *cancellable)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    return g_memdup2(&(PipeSource){ { source_read, source_free }, fd, cancellable }, sizeof(PipeSource));
}
