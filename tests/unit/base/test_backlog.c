/* mh_run_in_parallel(), on one thread and on several. */
#include <stdatomic.h>

#include "myhaul/base/backlog.h"
#include "myhaul/base/error.h"

#define ITEMS 500

static gboolean
count_visit(gpointer item, gpointer failing_item, GError **error)
{
    atomic_fetch_add((atomic_uint *)item, 1);
    return item != failing_item || mh_fail(error, MH_ERROR_DAMAGED, "this item is bad");
}

static gboolean
visit_all(atomic_uint *visits, guint workers, atomic_uint *failing_item, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (guint i = 0; i < ITEMS; i++)
        g_ptr_array_add(items, &visits[i]);
    return mh_run_in_parallel(items, workers, count_visit, failing_item, NULL, error);
}

static void
test_each_item_is_visited_once(void)
{
    for (guint workers = 0; workers <= 4; workers++) {
        atomic_uint visits[ITEMS] = { 0 };
        g_assert_true(visit_all(visits, workers, NULL, NULL));
        for (guint i = 0; i < ITEMS; i++)
            g_assert_cmpuint(atomic_load(&visits[i]), ==, 1);
    }
}

static void
test_a_failure_is_passed_on(void)
{
    for (guint workers = 1; workers <= 4; workers++) {
        atomic_uint visits[ITEMS] = { 0 };
        g_autoptr(GError) error = NULL;
        g_assert_false(visit_all(visits, workers, &visits[7], &error));
        g_assert_error(error, MH_ERROR, MH_ERROR_DAMAGED);
        g_assert_true(workers > 1 || atomic_load(&visits[8]) == 0);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/for-each/all-items", test_each_item_is_visited_once);
    g_test_add_func("/for-each/failure", test_a_failure_is_passed_on);
    return g_test_run();
}
