/* Which names of constraints are in each other's way. */
#include "myhaul/sql/table/constraints.h"

static gboolean
collide(gboolean is_mariadb, guint version, MhElementKind kind, const char *database, const char *table)
{
    g_autofree char *one = mh_constraint_key(is_mariadb, version, "db", "t", kind, "name");
    g_autofree char *other = mh_constraint_key(is_mariadb, version, database, table, kind, "NAME");
    return strcmp(one, other) == 0;
}

static void
test_foreign_keys(void)
{
    g_assert_true(collide(TRUE, 120002, MH_ELEMENT_FOREIGN_KEY, "db", "u"));
    g_assert_false(collide(TRUE, 120002, MH_ELEMENT_FOREIGN_KEY, "other", "t"));
    g_assert_false(collide(TRUE, 120101, MH_ELEMENT_FOREIGN_KEY, "db", "u"));
    g_assert_true(collide(TRUE, 120101, MH_ELEMENT_FOREIGN_KEY, "db", "t"));
    g_assert_true(collide(FALSE, 260700, MH_ELEMENT_FOREIGN_KEY, "db", "u"));
}

static void
test_checks(void)
{
    g_assert_true(collide(FALSE, 80402, MH_ELEMENT_CHECK, "db", "u"));
    g_assert_false(collide(TRUE, 101119, MH_ELEMENT_CHECK, "db", "u"));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/constraints/foreign-keys", test_foreign_keys);
    g_test_add_func("/constraints/checks", test_checks);
    return g_test_run();
}
