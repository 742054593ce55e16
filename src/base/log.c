#include "myhaul/base/log.h"

#include "myhaul/base/error.h"
#include "myhaul/base/mutex.h"
#include "myhaul/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define ASSUMED_WIDTH 80

struct MhLog {
    int fd;
    MhLogLevel level;
    MhLogFormat format;
    gboolean terminal;

    pthread_mutex_t mutex; /* guards the rest, and keeps lines whole */
    int file_fd;
    char *file_path;
    char *status;
    guint warnings;
};

/* Returns 0 or an errno. */
static int
write_all(int fd, const char *text)
{
    gsize length = strlen(text);
    while (length > 0) {
        gssize written = write(fd, text, length);
        if (written >= 0) {
            text += written;
            length -= (gsize)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

MhLog *
mh_log_new(int fd, MhLogLevel level, MhLogFormat format)
{
    MhLog *self = g_new0(MhLog, 1);
    self->fd = fd;
    self->level = level;
    self->format = format;
    self->terminal = format == MH_LOG_TEXT && isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    self->file_fd = -1;
    pthread_mutex_init(&self->mutex, NULL);
    return self;
}

static void
close_file(MhLog *self)
{
    if (self->file_fd >= 0)
        close(self->file_fd);
    self->file_fd = -1;
    g_clear_pointer(&self->file_path, g_free);
}

gboolean
mh_log_add_file(MhLog *self, const char *path, gboolean empties, GError **error)
{
    int fd = open(path, (empties ? O_TRUNC : 0) | O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return mh_fail(error, MH_ERROR_USAGE, "cannot open the log file %s: %s", path, g_strerror(errno));

    MH_LOCK_SCOPE(&self->mutex);
    close_file(self);
    self->file_fd = fd;
    self->file_path = g_strdup(path);
    return TRUE;
}

void
mh_log_free(MhLog *self)
{
    mh_log_set_status(self, NULL);
    close_file(self);
    pthread_mutex_destroy(&self->mutex);
    g_free(self);
}

/* A failure here has nowhere to be reported, and is no reason to stop a dump. */
static void
show(MhLog *self, const char *line)
{
    g_autofree char *text =
        self->status != NULL ? g_strconcat(ERASE_LINE, line, "\n", self->status, NULL) : g_strconcat(line, "\n", NULL);
    write_all(self->fd, text);
}

static char *
render(const MhLog *self, MhLogLevel level, const char *message, gboolean with_time)
{
    static const char *const names[] = { "error", "warning", "note", "info", "detail" };
    g_autofree char *time = mh_text_time_now();
    g_autofree char *printable = mh_text_printable(message);
    if (self->format == MH_LOG_JSON) {
        json_auto_t *record = json_pack("{ssssss}", "time", time, "level", names[level], "message", printable);
        return json_dumps(record, JSON_COMPACT);
    }
    gboolean has_prefix = level <= MH_LOG_NOTE;
    return g_strconcat(with_time ? time : "", with_time ? " " : "", has_prefix ? names[level] : "",
                       has_prefix ? ": " : "", printable, NULL);
}

static void
append_to_file(MhLog *self, MhLogLevel level, const char *message)
{
    g_autofree char *line = render(self, level, message, TRUE);
    g_autofree char *text = g_strconcat(line, "\n", NULL);
    int failure = write_all(self->file_fd, text);
    if (failure == 0)
        return;

    g_autofree char *loss = g_strdup_printf("the log file %s ends here: %s", self->file_path, g_strerror(failure));
    g_autofree char *warning = render(self, MH_LOG_WARNING, loss, FALSE);
    self->warnings++;
    show(self, warning);
    close_file(self);
}

void
mh_log(MhLog *self, MhLogLevel level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = level <= self->level ? render(self, level, message, FALSE) : NULL;
    MH_LOCK_SCOPE(&self->mutex);
    self->warnings += level == MH_LOG_WARNING;
    if (line != NULL)
        show(self, line);
    if (self->file_fd >= 0)
        append_to_file(self, level, message);
}

guint
mh_log_warning_count(MhLog *self)
{
    MH_LOCK_SCOPE(&self->mutex);
    return self->warnings;
}

guint
mh_log_terminal_width(MhLog *self)
{
    if (!self->terminal)
        return 0;
    struct winsize size = { 0 };
    return ioctl(self->fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : ASSUMED_WIDTH;
}

void
mh_log_set_status(MhLog *self, const char *line)
{
    guint width = mh_log_terminal_width(self);
    if (width == 0 || self->level < MH_LOG_INFO)
        return;

    g_autofree char *status = line != NULL ? mh_text_printable(line) : NULL;
    /* A line that reaches the last column wraps, and can then no longer be erased. */
    if (status != NULL && g_utf8_strlen(status, -1) >= (glong)width)
        *g_utf8_offset_to_pointer(status, width - 1) = '\0';

    MH_LOCK_SCOPE(&self->mutex);
    if (g_strcmp0(status, self->status) == 0)
        return;
    g_autofree char *text = g_strconcat(ERASE_LINE, status, NULL);
    write_all(self->fd, text);
    g_free(self->status);
    self->status = g_steal_pointer(&status);
}
