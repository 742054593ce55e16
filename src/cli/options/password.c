#include "password.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

static gboolean
wait_for_input(int fd, GCancellable *cancellable, GError **error)
{
    GPollFD waits[2] = { { .fd = fd, .events = G_IO_IN } };
    gboolean can_cancel = g_cancellable_make_pollfd(cancellable, &waits[1]);
    while (g_poll(waits, can_cancel ? 2 : 1, -1) < 0 && errno == EINTR)
        continue;
    if (can_cancel)
        g_cancellable_release_fd(cancellable);
    return !g_cancellable_set_error_if_cancelled(cancellable, error);
}

static gboolean
read_line(int fd, GString *line, GCancellable *cancellable, GError **error)
{
    while (wait_for_input(fd, cancellable, error)) {
        char character = '\0';
        gssize length = read(fd, &character, 1);
        if (length < 0 && errno != EAGAIN && errno != EINTR)
            return mh_fail_errno(error, errno, "cannot read the password");
        if (length == 0)
            return mh_fail(error, MH_ERROR_USAGE, "the input ended before a password was entered");
        if (character == '\n')
            return TRUE;
        if (length > 0)
            g_string_append_c(line, character);
    }
    return FALSE;
}

static gboolean
ask_on(int fd, GString *password, GCancellable *cancellable, GError **error)
{
    struct termios usual;
    if (tcgetattr(fd, &usual) != 0)
        return mh_fail_errno(error, errno, "cannot ask for the password");

    struct termios silent = usual;
    silent.c_lflag = (silent.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL);
    silent.c_iflag |= ICRNL;
    /* These keys would leave the prompt with no chance to restore the echo. */
    silent.c_cc[VSUSP] = _POSIX_VDISABLE;
    silent.c_cc[VQUIT] = _POSIX_VDISABLE;
    if (tcsetattr(fd, TCSAFLUSH, &silent) != 0)
        return mh_fail_errno(error, errno, "cannot turn off the terminal's echo");

    dprintf(fd, "Enter password: ");
    gboolean entered = read_line(fd, password, cancellable, error);
    /* Flushing keeps half a password from reaching the shell. */
    tcsetattr(fd, TCSAFLUSH, &usual);
    dprintf(fd, "\n");
    return entered;
}

char *
mh_password_ask(GCancellable *cancellable, GError **error)
{
    /* Not blocking, since Ctrl-C discards input that poll has already reported. */
    int fd = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        mh_fail(error, MH_ERROR_USAGE,
                "there is no terminal on which to ask for the password. Put it in an option file, and name that with "
                "--defaults-extra-file; or set MYHAUL_PASSWORD_FILE");
        return NULL;
    }
    g_autoptr(GString) password = g_string_new(NULL);
    gboolean entered = ask_on(fd, password, cancellable, error);
    close(fd);
    return entered ? g_strdup(password->str) : NULL;
}
