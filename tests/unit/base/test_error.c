/* The first error of a run. */
#include "myhaul/base/cancel.h"
#include "myhaul/base/error.h"

static void
cancel_with(GCancellable *run, MhErrorCode code, const char *message)
{
    g_autoptr(GError) cause = g_error_new_literal(MH_ERROR, (int)code, message);
    mh_cancel_with_error(run, cause);
}

static void
test_the_first_error_replaces_its_consequences(void)
{
    g_autoptr(GCancellable) run = g_cancellable_new();
    cancel_with(run, MH_ERROR_DAMAGED, "first");
    cancel_with(run, MH_ERROR_FAILED, "second");
    g_autoptr(GError) error = NULL;
    g_assert_true(g_cancellable_set_error_if_cancelled(run, &error));
    g_assert_false(mh_fail_with_first_error(run, &error));
    g_assert_error(error, MH_ERROR, MH_ERROR_DAMAGED);
    g_assert_cmpstr(error->message, ==, "first");
}

static void
test_what_fails_after_a_cancellation_is_no_cause(void)
{
    g_autoptr(GCancellable) run = g_cancellable_new();
    g_autoptr(GError) error = g_error_new_literal(MH_ERROR, MH_ERROR_USAGE, "the caller's own");
    g_cancellable_cancel(run);
    cancel_with(run, MH_ERROR_FAILED, "interrupted");
    mh_fail_with_first_error(run, &error);
    g_assert_error(error, MH_ERROR, MH_ERROR_USAGE);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/first-error/replaces", test_the_first_error_replaces_its_consequences);
    g_test_add_func("/first-error/after-cancellation", test_what_fails_after_a_cancellation_is_no_cause);
    return g_test_run();
}
