#include "myhaul/base/error.h"
#include "myhaul/base/log.h"
#include "myhaul/base/text.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <pty.h>
#include <sys/mman.h>

#define assert_text(expression, expected)                                                                              \
    G_STMT_START                                                                                                       \
    {                                                                                                                  \
        g_autofree char *actual = (expression);                                                                        \
        g_assert_cmpstr(actual, ==, expected);                                                                         \
    }                                                                                                                  \
    G_STMT_END

/* Closes `fd`. */
static char *
take_contents(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *contents = NULL;
    g_assert_true(g_file_get_contents(path, &contents, NULL, NULL));
    close(fd);
    return contents;
}

static void
test_printable(void)
{
    assert_text(mh_text_printable("größe 表 `a\\b`"), "größe 表 `a\\b`");
    assert_text(mh_text_printable("a\033[2Jb\r\n\x7f"), "a\\x1b[2Jb\\x0d\\x0a\\x7f");
    assert_text(mh_text_printable("\xc2\x9b \xff \xe2\x82"), "\\xc2\\x9b \\xff \\xe2\\x82");
    assert_text(mh_text_printable("\xe2\x80\xa8"), "\\xe2\\x80\\xa8");
}

static void
test_figures(void)
{
    assert_text(mh_text_count(999), "999");
    assert_text(mh_text_count(1000), "1,000");
    assert_text(mh_text_count(G_MAXUINT64), "18,446,744,073,709,551,615");
    assert_text(mh_text_size(999), "999 B");
    assert_text(mh_text_size(12345678), "12.3 MB");
    assert_text(mh_text_size(999999), "1.0 MB");
    assert_text(mh_text_size(G_MAXUINT64), "18.4 EB");
    assert_text(mh_text_duration(0.421), "0.42 s");
    assert_text(mh_text_duration(59.7), "1 min 00 s");
    assert_text(mh_text_duration(187), "3 min 07 s");
    assert_text(mh_text_duration(7500), "2 h 05 min");
}

static void
test_levels(void)
{
    int fd = memfd_create("log", 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_INFO, MH_LOG_TEXT);
    mh_log(log, MH_LOG_ERROR, "a");
    mh_log(log, MH_LOG_WARNING, "table %s", "b\nerror: c");
    mh_log(log, MH_LOG_INFO, "d");
    mh_log(log, MH_LOG_DETAIL, "e");
    mh_log_set_status(log, "only for a terminal");
    g_assert_cmpuint(mh_log_warning_count(log), ==, 1);
    g_assert_cmpuint(mh_log_terminal_width(log), ==, 0);
    assert_text(take_contents(fd), "error: a\nwarning: table b\\x0aerror: c\nd\n");
}

static void
test_file_gets_everything(void)
{
    g_autofree char *path = NULL;
    int file = g_file_open_tmp(NULL, &path, NULL);
    g_assert_cmpint(write(file, "old\n", 4), ==, 4);
    int fd = memfd_create("log", 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_WARNING, MH_LOG_TEXT);
    g_assert_true(mh_log_add_file(log, path, FALSE, NULL));
    mh_log(log, MH_LOG_DETAIL, "new");

    assert_text(take_contents(fd), "");
    g_autofree char *contents = take_contents(file);
    g_assert_true(g_pattern_match_simple("old\n2*-*-*T*:*:*Z new\n", contents));
    g_unlink(path);
}

static void
test_file_failures(void)
{
    int fd = memfd_create("log", 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_INFO, MH_LOG_TEXT);
    g_autoptr(GError) error = NULL;
    g_assert_false(mh_log_add_file(log, "/dev/null/log", FALSE, &error));
    g_assert_error(error, MH_ERROR, MH_ERROR_USAGE);

    g_assert_true(mh_log_add_file(log, "/dev/full", FALSE, NULL));
    mh_log(log, MH_LOG_INFO, "a");
    mh_log(log, MH_LOG_INFO, "b");
    assert_text(take_contents(fd), "a\nwarning: the log file /dev/full ends here: No space left on device\nb\n");
}

/* What a terminal of ten columns receives from a status and a message. */
static char *
show_on_terminal(const char *term, MhLogLevel level)
{
    int screen = -1;
    int fd = -1;
    g_assert_cmpint(openpty(&screen, &fd, NULL, NULL, &(struct winsize){ .ws_col = 10 }), ==, 0);
    g_setenv("TERM", term, TRUE);
    MhLog *log = mh_log_new(fd, level, MH_LOG_TEXT);
    mh_log_set_status(log, "0123456789abc");
    mh_log(log, MH_LOG_WARNING, "w");
    mh_log_free(log);
    close(fd);

    GString *received = g_string_new(NULL);
    char character = '\0';
    while (read(screen, &character, 1) == 1)
        g_string_append_c(received, character);
    close(screen);
    return g_string_free(received, FALSE);
}

static void
test_status_stays_below_messages(void)
{
    assert_text(show_on_terminal("xterm", MH_LOG_INFO), "\r\033[K012345678\r\033[Kwarning: w\r\n012345678\r\033[K");
}

static void
test_no_status_when_dumb_or_quiet(void)
{
    assert_text(show_on_terminal("dumb", MH_LOG_INFO), "warning: w\r\n");
    assert_text(show_on_terminal("xterm", MH_LOG_WARNING), "warning: w\r\n");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/printable", test_printable);
    g_test_add_func("/text/figures", test_figures);
    g_test_add_func("/log/levels", test_levels);
    g_test_add_func("/log/file-gets-everything", test_file_gets_everything);
    g_test_add_func("/log/file-failures", test_file_failures);
    g_test_add_func("/log/status-stays-below-messages", test_status_stays_below_messages);
    g_test_add_func("/log/no-status-when-dumb-or-quiet", test_no_status_when_dumb_or_quiet);
    return g_test_run();
}
