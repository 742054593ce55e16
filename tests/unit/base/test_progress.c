#include "base/progress_line.h"

#include <pthread.h>
#include <pty.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEPS 10000

static const MhProgressState quarter = { "dumping", 400, 100, { .rows = 1234567, .bytes = 500000000, .seconds = 40 } };

static void
assert_line(const MhProgressState *state, guint width, const char *expected)
{
    g_autofree char *line = mh_progress_line(state, width);
    g_assert_cmpstr(line, ==, expected);
}

static void
test_shows_the_figures(void)
{
    assert_line(&quarter, 80, "dumping 25% [#####----------------]  1,234,567 rows  12.5 MB/s  2 min 00 s left");
    assert_line(&quarter, 0, "dumping: 25%, 1,234,567 rows, 12.5 MB/s, 2 min 00 s left");
}

static void
test_fits_any_width(void)
{
    for (guint width = 1; width < 200; width++) {
        g_autofree char *line = mh_progress_line(&quarter, width);
        g_assert_cmpuint(strlen(line), <, width);
        g_assert_true(width < 4 || strstr(line, "25%") != NULL);
    }
    assert_line(&quarter, 30, "dumping 25%  2 min 00 s left");
}

static void
test_never_claims_the_end(void)
{
    assert_line(&(MhProgressState){ .verb = "loading", .expected = 10, .done = 10 }, 0, "loading: 99%, 0 rows, 0 B/s");
    assert_line(&(MhProgressState){ .verb = "loading", .expected = 10, .done = G_MAXUINT64, .totals.seconds = 5 }, 0,
                "loading: 99%, 0 rows, 0 B/s");
    assert_line(&(MhProgressState){ .verb = "loading" }, 0, "loading: 0%, 0 rows, 0 B/s");
}

static void *
advance_with_retries(void *progress)
{
    mh_progress_expect(progress, STEPS);
    for (int i = 0; i < STEPS; i++) {
        mh_progress_advance(progress, 2, 3, 5);
        mh_progress_advance(progress, -1, -1, -2);
    }
    return NULL;
}

static void
test_counts_from_many_threads(void)
{
    int fd = memfd_create("log", 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_INFO, MH_LOG_TEXT);
    MhProgress *progress = mh_progress_new(log, "loading");
    pthread_t threads[4];
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        g_assert_cmpint(pthread_create(&threads[i], NULL, advance_with_retries, progress), ==, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);

    MhProgressTotals totals = mh_progress_totals(progress);
    g_assert_cmpuint(totals.rows, ==, G_N_ELEMENTS(threads) * STEPS * 2);
    g_assert_cmpuint(totals.bytes, ==, G_N_ELEMENTS(threads) * STEPS * 3);
    mh_progress_free(progress);
    close(fd);
}

static void
test_bar_comes_and_goes(void)
{
    int screen = -1;
    int fd = -1;
    g_assert_cmpint(openpty(&screen, &fd, NULL, NULL, NULL), ==, 0);
    g_autoptr(MhLog) log = mh_log_new(fd, MH_LOG_INFO, MH_LOG_TEXT);
    MhProgress *progress = mh_progress_new(log, "loading");
    mh_progress_expect(progress, 2);
    mh_progress_advance(progress, 1, 7, 7);

    g_autoptr(GString) received = g_string_new(NULL);
    char character = '\0';
    while (strstr(received->str, "50%") == NULL && read(screen, &character, 1) == 1)
        g_string_append_c(received, character);
    mh_progress_free(progress);
    close(fd);
    while (read(screen, &character, 1) == 1)
        g_string_append_c(received, character);
    close(screen);
    g_assert_true(g_pattern_match_simple("*loading 50% [#*-]  7 rows*\r\033[K", received->str));
}

int
main(int argc, char **argv)
{
    g_setenv("TERM", "xterm", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/progress/shows-the-figures", test_shows_the_figures);
    g_test_add_func("/progress/fits-any-width", test_fits_any_width);
    g_test_add_func("/progress/never-claims-the-end", test_never_claims_the_end);
    g_test_add_func("/progress/counts-from-many-threads", test_counts_from_many_threads);
    g_test_add_func("/progress/bar-comes-and-goes", test_bar_comes_and_goes);
    return g_test_run();
}
