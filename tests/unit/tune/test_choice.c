/* Which settings --tune changes for a load. */
#include "tune/choice.h"

#define MIB ((guint64)1024 * 1024)
#define GIB (1024 * MIB)

static MhTargetSettings
stock(gboolean is_mariadb)
{
    return (MhTargetSettings){ .is_mariadb = is_mariadb,
                               .takes_local_infile = is_mariadb,
                               .syncs_each_commit = TRUE,
                               .buffer_pool = 128 * MIB,
                               .largest_buffer_pool = 8 * GIB,
                               .redo_name = "redo",
                               .redo = 100 * MIB,
                               .resizes_redo = TRUE };
}

static guint64
outcome(MhChoice choice)
{
    return choice.reason == NULL ? choice.value : 0;
}

static void
assert_choices(MhTargetSettings target, MhLoadWork work, guint64 buffer_pool, guint64 redo, guint64 flushing)
{
    g_assert_cmpuint(outcome(mh_choose_buffer_pool(&target, &work)), ==, buffer_pool);
    g_assert_cmpuint(outcome(mh_choose_redo(&target, &work)), ==, redo);
    g_assert_cmpuint(outcome(mh_choose_flushing(&target, &work)), ==, flushing);
}

static void
test_nothing_pays_for_a_small_load(void)
{
    const MhTargetSettings mysql = stock(FALSE);
    assert_choices(mysql, (MhLoadWork){ .tables = 5, .bytes = 3 * MIB, .scattered_bytes = MIB }, 0, 0, 0);
    g_assert_cmpuint(outcome(mh_choose_local_infile(&mysql, 3 * MIB, FALSE)), ==, 0);
    g_assert_cmpuint(outcome(mh_choose_local_infile(&mysql, 30 * MIB, FALSE)), ==, 1);
    g_assert_cmpuint(outcome(mh_choose_local_infile(&mysql, 30 * MIB, TRUE)), ==, 0);
}

static void
test_many_tables_want_only_cheaper_commits(void)
{
    assert_choices(stock(TRUE), (MhLoadWork){ .tables = 2000, .bytes = MIB }, 0, 0, 2);
}

static void
test_rows_in_order_never_want_a_larger_pool(void)
{
    assert_choices(stock(TRUE), (MhLoadWork){ .tables = 5, .bytes = 500 * MIB }, 0, 0, 0);
    assert_choices(stock(FALSE), (MhLoadWork){ .tables = 5, .bytes = 100 * MIB }, 0, 0, 2);
    assert_choices(stock(FALSE), (MhLoadWork){ .tables = 5, .bytes = 512 * MIB }, 0, 2 * GIB, 2);
    assert_choices(stock(TRUE), (MhLoadWork){ .tables = 5, .bytes = 100 * GIB }, 0, 4 * GIB, 0);
}

static void
test_scattered_pages_want_room(void)
{
    const MhLoadWork work = { .tables = 1, .bytes = 256 * MIB, .scattered_bytes = 256 * MIB };
    MhTargetSettings target = stock(TRUE);
    assert_choices(target, work, 512 * MIB, 2 * GIB, 0);
    target.largest_buffer_pool = 300 * MIB;
    target.resizes_redo = FALSE;
    assert_choices(target, work, 256 * MIB, 0, 0);
    target.largest_buffer_pool = target.buffer_pool;
    assert_choices(target, work, 0, 0, 0);
    g_assert_cmpuint(mh_wanted_buffer_pool(&target, &work), ==, 512 * MIB);
}

static void
test_a_tuned_server_is_left_alone(void)
{
    MhTargetSettings target = stock(FALSE);
    target.buffer_pool = target.redo = 4 * GIB;
    target.syncs_each_commit = FALSE;
    assert_choices(target, (MhLoadWork){ .tables = 500, .bytes = 100 * GIB, .scattered_bytes = 2 * GIB }, 0, 0, 0);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/choice/nothing-pays-for-a-small-load", test_nothing_pays_for_a_small_load);
    g_test_add_func("/choice/many-tables-want-only-cheaper-commits", test_many_tables_want_only_cheaper_commits);
    g_test_add_func("/choice/rows-in-order-never-want-a-larger-pool", test_rows_in_order_never_want_a_larger_pool);
    g_test_add_func("/choice/scattered-pages-want-room", test_scattered_pages_want_room);
    g_test_add_func("/choice/a-tuned-server-is-left-alone", test_a_tuned_server_is_left_alone);
    return g_test_run();
}
