#include "myhaul/io/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "myhaul/base/cancel.h"

#define BLOCK_SIZE ((gsize)64 * 1024)
#define CANCEL_POLL_MS 100

typedef struct {
    const MhProgram *program;
    GPid pid; /* 0 once it has been waited for */
    int in;   /* -1 once closed, like `out` */
    int out;
    const char *pending; /* for `in` */
    gsize pending_length;
    char block[BLOCK_SIZE];
} Child;

void
mh_reset_child_signals(G_GNUC_UNUSED gpointer data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
}

static gboolean
child_start(Child *self, const MhProgram *program, GError **error)
{
    self->program = program;
    self->in = self->out = -1;
    if (!g_spawn_async_with_pipes(NULL, program->words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                  mh_reset_child_signals, NULL, &self->pid, &self->in, &self->out, NULL, error))
        return FALSE;
    fcntl(self->in, F_SETFL, O_NONBLOCK);
    return TRUE;
}

static void
close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static gboolean
child_check_end(Child *self, GError **error)
{
    const char *name = self->program->words[0];
    gboolean took_all = self->in < 0;
    int status = 0;
    close_end(&self->in);
    close_end(&self->out);
    while (waitpid(self->pid, &status, WNOHANG) == 0)
        if (!mh_pause(1, self->program->cancellable, error))
            return FALSE;
    self->pid = 0;
    if (WIFSIGNALED(status))
        return mh_fail(error, MH_ERROR_FAILED, "%s was ended by signal %d", name, WTERMSIG(status));
    if (status != 0)
        return mh_fail(error, MH_ERROR_FAILED, "%s ended with status %d", name, WEXITSTATUS(status));
    return took_all || mh_fail(error, MH_ERROR_FAILED, "%s ended before it had read all its input", name);
}

/* Waits until some bytes have moved either way. Returns how many it has put into `buffer`, or -1. */
static gssize
child_exchange(Child *self, char *buffer, gsize size, GError **error)
{
    struct pollfd ends[] = { { .fd = self->out, .events = POLLIN },
                             { .fd = self->pending_length > 0 ? self->in : -1, .events = POLLOUT } };
    while (poll(ends, G_N_ELEMENTS(ends), CANCEL_POLL_MS) <= 0)
        if (g_cancellable_set_error_if_cancelled(self->program->cancellable, error))
            return -1;
    gssize written = ends[1].revents != 0 ? write(self->in, self->pending, self->pending_length) : 0;
    if (written > 0) {
        self->pending += written;
        self->pending_length -= (gsize)written;
    }
    gboolean has_closed_input = written < 0 && errno == EPIPE;
    gssize length = ends[0].revents != 0 || has_closed_input ? read(self->out, buffer, size) : -1;
    if (length == 0 && !child_check_end(self, error))
        return -1;
    return MAX(length, 0);
}

static void
child_clear(Child *self)
{
    close_end(&self->in);
    close_end(&self->out);
    if (self->pid != 0 && kill(self->pid, SIGKILL) == 0)
        waitpid(self->pid, NULL, 0);
}

typedef struct {
    MhSink sink;
    MhSink *next;
    Child child;
} ProgramSink;

static gboolean
pass_output(ProgramSink *self, GError **error)
{
    gssize length = child_exchange(&self->child, self->child.block, BLOCK_SIZE, error);
    if (length <= 0)
        return length == 0;
    return self->next->write(self->next, self->child.block, (gsize)length, error);
}

static gboolean
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    ProgramSink *self = (ProgramSink *)sink;
    self->child.pending = data;
    self->child.pending_length = length;
    while (self->child.pending_length > 0)
        if (!pass_output(self, error))
            return FALSE;
    return TRUE;
}

static gboolean
sink_finish(MhSink *sink, GError **error)
{
    ProgramSink *self = (ProgramSink *)sink;
    close_end(&self->child.in);
    while (self->child.pid != 0)
        if (!pass_output(self, error))
            return FALSE;
    return self->next->finish(self->next, error);
}

static void
sink_free(MhSink *sink)
{
    ProgramSink *self = (ProgramSink *)sink;
    child_clear(&self->child);
    mh_sink_free(self->next);
    g_free(self);
}

MhSink *
mh_program_sink_new(MhSink *next, const MhProgram *program, GError **error)
{
    ProgramSink *self = g_new0(ProgramSink, 1);
    self->sink = (MhSink){ .write = sink_write, .finish = sink_finish, .free = sink_free };
    self->next = next;
    if (child_start(&self->child, program, error))
        return &self->sink;
    sink_free(&self->sink);
    return NULL;
}

typedef struct {
    MhSource source;
    MhSource *next;
    Child child;
} ProgramSource;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    ProgramSource *self = (ProgramSource *)source;
    Child *child = &self->child;
    gssize length = 0;
    while (length == 0 && child->pid != 0) {
        if (child->pending_length == 0 && child->in >= 0) {
            gssize added = self->next->read(self->next, child->block, BLOCK_SIZE, error);
            if (added < 0)
                return -1;
            if (added == 0)
                close_end(&child->in);
            child->pending = child->block;
            child->pending_length = (gsize)added;
        }
        length = child_exchange(child, buffer, size, error);
    }
    return length;
}

static void
source_free(MhSource *source)
{
    ProgramSource *self = (ProgramSource *)source;
    child_clear(&self->child);
    mh_source_free(self->next);
    g_free(self);
}

MhSource *
mh_program_source_new(MhSource *next, const MhProgram *program, GError **error)
{
    ProgramSource *self = g_new0(ProgramSource, 1);
    self->source = (MhSource){ .read = source_read, .free = source_free };
    self->next = next;
    if (child_start(&self->child, program, error))
        return &self->source;
    source_free(&self->source);
    return NULL;
}
