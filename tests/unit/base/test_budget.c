/* The byte budget: who gets in, who waits, and what ends a wait. */
#include "myhaul/base/budget.h"

#include <pthread.h>
#include <stdatomic.h>

/* Long enough for a thread that is wrongly let through to get there. */
#define GRACE_TIME (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    GCancellable *cancellable;
    MhBudget *budget;
    MhBudgetGroup *group; /* that the waiter names */
    pthread_t waiter;
    atomic_bool has_returned;
    GError *error;
} Fixture;

static void
fixture_clear(Fixture *self)
{
    mh_budget_free(self->budget);
    g_object_unref(self->cancellable);
    g_clear_error(&self->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_clear)

static void
fixture_init(Fixture *self, MhBudgetLimits limits)
{
    self->cancellable = g_cancellable_new();
    self->budget = mh_budget_new(limits, self->cancellable);
}

static gpointer
acquire_one_byte(gpointer data)
{
    Fixture *self = data;
    mh_budget_acquire(self->budget, self->group, 1, &self->error);
    atomic_store(&self->has_returned, TRUE);
    return NULL;
}

static gpointer
wait_for_group(gpointer data)
{
    Fixture *self = data;
    mh_budget_wait_for_group(self->budget, self->group, &self->error);
    atomic_store(&self->has_returned, TRUE);
    return NULL;
}

static void
assert_still_waiting(Fixture *self)
{
    g_usleep(GRACE_TIME);
    g_assert_false(atomic_load(&self->has_returned));
}

static void
start_waiter(Fixture *self, GThreadFunc wait, MhBudgetGroup *group)
{
    self->group = group;
    g_assert_cmpint(pthread_create(&self->waiter, NULL, wait, self), ==, 0);
    assert_still_waiting(self);
}

static const GError *
join_waiter(Fixture *self)
{
    pthread_join(self->waiter, NULL);
    return self->error;
}

static void
test_a_full_budget_holds_the_producer_back(void)
{
    g_auto(Fixture) fixture = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100 });
    g_assert_true(mh_budget_acquire(fixture.budget, NULL, 99, NULL));
    g_assert_true(mh_budget_acquire(fixture.budget, NULL, 5000, NULL));
    start_waiter(&fixture, acquire_one_byte, NULL);
    mh_budget_release(fixture.budget, NULL, 99);
    assert_still_waiting(&fixture);
    mh_budget_release(fixture.budget, NULL, 5000);
    g_assert_null(join_waiter(&fixture));
}

static void
test_some_items_get_in_whatever_their_size(void)
{
    g_auto(Fixture) fixture = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100, .items = 3 });
    for (int i = 0; i < 3; i++)
        g_assert_true(mh_budget_acquire(fixture.budget, NULL, 5000, NULL));
    start_waiter(&fixture, acquire_one_byte, NULL);
    mh_budget_release(fixture.budget, NULL, 5000);
    g_assert_null(join_waiter(&fixture));
}

static void
test_empty_items_fill_it_too(void)
{
    g_auto(Fixture) fixture = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100, .least_item_size = 50 });
    mh_budget_charge(fixture.budget, NULL, 0);
    mh_budget_charge(fixture.budget, NULL, 0);
    start_waiter(&fixture, acquire_one_byte, NULL);
    mh_budget_release(fixture.budget, NULL, 0);
    g_assert_null(join_waiter(&fixture));
}

static void
test_a_slow_group_does_not_keep_others_out(void)
{
    g_auto(Fixture) fixture = { 0 };
    MhBudgetGroup slow = { 0 };
    MhBudgetGroup other = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100 });
    mh_budget_charge(fixture.budget, &slow, 50);
    mh_budget_charge(fixture.budget, &slow, 50);
    start_waiter(&fixture, acquire_one_byte, &slow);
    g_assert_true(mh_budget_acquire(fixture.budget, &other, 50, NULL));
    mh_budget_release(fixture.budget, &slow, 50);
    g_assert_null(join_waiter(&fixture));
}

static void
test_a_group_is_awaited_alone(void)
{
    g_auto(Fixture) fixture = { 0 };
    MhBudgetGroup awaited = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100 });
    mh_budget_charge(fixture.budget, &awaited, 1);
    mh_budget_charge(fixture.budget, NULL, 5000);
    start_waiter(&fixture, wait_for_group, &awaited);
    mh_budget_release(fixture.budget, &awaited, 1);
    g_assert_null(join_waiter(&fixture));
}

static void
test_a_cancellation_ends_the_wait(void)
{
    g_auto(Fixture) fixture = { 0 };
    fixture_init(&fixture, (MhBudgetLimits){ .bytes = 100 });
    mh_budget_charge(fixture.budget, NULL, 100);
    start_waiter(&fixture, acquire_one_byte, NULL);
    g_cancellable_cancel(fixture.cancellable);
    g_assert_true(g_error_matches(join_waiter(&fixture), G_IO_ERROR, G_IO_ERROR_CANCELLED));
    mh_budget_release(fixture.budget, NULL, 100);
    g_assert_false(mh_budget_wait_for_room(fixture.budget, NULL));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/budget/full", test_a_full_budget_holds_the_producer_back);
    g_test_add_func("/budget/large-items", test_some_items_get_in_whatever_their_size);
    g_test_add_func("/budget/empty-items", test_empty_items_fill_it_too);
    g_test_add_func("/budget/slow-group", test_a_slow_group_does_not_keep_others_out);
    g_test_add_func("/budget/group-end", test_a_group_is_awaited_alone);
    g_test_add_func("/budget/cancellation", test_a_cancellation_ends_the_wait);
    return g_test_run();
}
