/* Which statements an account may have. */
#include "support.h"

#include "myhaul/sql/account/account_sql.h"

static void
test_secret(void)
{
    static const struct {
        const char *clause;
        gboolean has_secret;
    } cases[] = {
        { "WITH 'p' AS 0x24 REQUIRE NONE", TRUE },
        { "WITH 'p' AS '*AB'", TRUE },
        { "BY PASSWORD '*AB'", TRUE },
        { "VIA ed25519 USING 'x'", TRUE },
        { "WITH 'p' AS '<secret>'", FALSE },
        { "WITH 'p' AS <secret>", FALSE },
        { "BY PASSWORD <secret>", FALSE },
        { "WITH 'p' AS ''", FALSE },
        { "WITH 'p' REQUIRE NONE", FALSE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *definition = g_strconcat("CREATE USER `AS`@`h` IDENTIFIED ", cases[i].clause, NULL);
        g_assert_cmpint(mh_account_has_secret(&(MhAccount){ .definition = definition }), ==, cases[i].has_secret);
    }
}

static void
test_grantee(void)
{
    char user[] = "u";
    char host[] = "h";
    const MhAccount account = { .user = user, .host = host };
    g_assert_true(mh_account_is_grantee(&account, "GRANT SELECT (`TO`), INSERT ON `a`.* TO 'u'@'h' WITH GRANT OPTION"));
    g_assert_true(mh_account_is_grantee(&account, "REVOKE INSERT ON `a`.* FROM `u`@`h`"));
    g_assert_false(mh_account_is_grantee(&account, "GRANT ALL ON *.* TO `u`"));
    g_assert_false(mh_account_is_grantee(&account, "GRANT ALL ON *.* TO `u`@`h` IDENTIFIED BY 'x', `v`@`h`"));
    g_assert_false(mh_account_is_grantee(&account, "GRANT ALL ON *.* TO /*!99999 `u`@`h` */ `v`@`h`"));
    g_assert_false(mh_account_is_grantee(&account, "SET PASSWORD FOR `u`@`h` = ''"));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/account/secret", test_secret);
    g_test_add_func("/account/grantee", test_grantee);
    return g_test_run();
}
