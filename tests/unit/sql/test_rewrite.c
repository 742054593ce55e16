/* What --rename makes of a statement, and which statements an account may have. */
#include "support.h"

#include "myhaul/adapt/adapter.h"
#include "myhaul/sql/account_sql.h"

/* `rules` are separated by spaces. */
static char *
rename_body(const char *rules, const char *body)
{
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    MhObject *database = mh_object_new(MH_OBJECT_DATABASE, "db", "db");
    MhObject *procedure = mh_object_new(MH_OBJECT_PROCEDURE, "db", "p");
    procedure->definition = g_string_append(g_string_new("CREATE PROCEDURE p() "), body);
    procedure->charset = g_strdup("utf8mb4");
    g_ptr_array_add(catalog->objects, database);
    g_ptr_array_add(catalog->objects, procedure);
    g_ptr_array_add(catalog->objects, mh_object_new(MH_OBJECT_TABLE, "db", "t"));

    g_auto(GStrv) texts = g_strsplit(rules, " ", -1);
    g_autoptr(GPtrArray) renames = g_ptr_array_new();
    for (char **text = texts; *text != NULL; text++)
        g_ptr_array_add(renames, *text);
    g_autoptr(MhLog) log = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    g_autoptr(GError) error = NULL;
    const MhAdaptOptions options = { .renames = renames };
    g_autoptr(MhAdapter) adapter = mh_adapter_new(&options, log, &error);
    const MhCatalog *adapted = mh_adapter_apply(adapter, catalog, NULL, &error);
    g_assert_no_error(error);
    const MhObject *copy = adapted->objects->pdata[1];
    return g_strdup(copy->definition->str + strlen("CREATE PROCEDURE p() "));
}

/* In a pattern, the names in [brackets] are those that must change. */
static void
check_patterns(const char *rules, const char *const *patterns, const char *old, const char *new)
{
    g_autofree char *marked = g_strconcat("[", old, "]", NULL);
    for (; *patterns != NULL; patterns++) {
        g_autoptr(GString) before = g_string_new(*patterns);
        g_autoptr(GString) after = g_string_new(*patterns);
        g_string_replace(before, marked, old, 0);
        g_string_replace(after, marked, new, 0);
        g_autofree char *renamed = rename_body(rules, before->str);
        g_assert_cmpstr(renamed, ==, after->str);
    }
}

static void
test_database(void)
{
    static const char *const patterns[] = {
        "SELECT [db].t.a, [db].f(1), 'db.t', \"db.t\", @db.t, db FROM [db].t /* db.t */, other.db",
        "SELECT db.a FROM db",
        "BEGIN ALTER TABLE [db].db RENAME [db].a; ALTER TABLE db RENAME AS [db].a; END",
        "ALTER TABLE db RENAME TO [db].a",
        "CHECKSUM TABLE db, [db].t",
        "SELECT db.a, db.* FROM t AS db JOIN [db].u ON db.a = [db].u.a",
        "SELECT (SELECT db.a) FROM [db].db",
        "SELECT db.a FROM (SELECT 1 AS a FROM [db].t) db",
        "BEGIN SELECT db.a FROM db; DELETE FROM [db].t; CALL [db].q; END",
        "INSERT INTO [db].t SELECT * FROM db ON DUPLICATE KEY UPDATE a = db.a",
        "UPDATE db, [db].t SET db.a = 1, db.b = 2",
        "DELETE [db].t FROM [db].t JOIN db ON db.a",
        "BEGIN TRUNCATE [db].t; DROP DATABASE IF EXISTS [db]; DROP EVENT [db].e; GRANT ALL ON [db].* TO x; END",
        "SELECT NEXT VALUE FOR [db].s, NEXTVAL([db].s), EXTRACT(DAY FROM db.a) FROM db",
        NULL,
    };
    check_patterns("db=new", patterns, "db", "`new`");
}

static void
test_table(void)
{
    static const char *const patterns[] = {
        "SELECT t, [t].a, [t].*, db.[t].a, other.t.a, 't' FROM [t], other.t o WHERE t = 1",
        "SELECT t.a FROM other.t",
        "SELECT t.a FROM u t JOIN [t] AS x USING (t)",
        "SELECT [t].a, (SELECT t.a FROM u t) FROM [t]",
        "SELECT [t].a FROM [t] UNION SELECT t.a FROM u AS t ORDER BY a, t",
        "SELECT 1 FROM (u LEFT JOIN ([t], v) ON [t].a) FORCE INDEX FOR ORDER BY (t), db.[t] x GROUP BY a, t",
        "WITH t AS (SELECT [t].a FROM [t]), u (t) AS (SELECT * FROM t) SELECT t.a FROM t, u",
        "WITH RECURSIVE t AS (SELECT 1 UNION SELECT a FROM t) SELECT * FROM t",
        "BEGIN DECLARE t CURSOR FOR SELECT a INTO t FROM [t] FOR UPDATE; FETCH NEXT FROM t INTO a, t; END",
        "BEGIN INSERT IGNORE [t] (t) VALUES (INSERT(t, 1, 1, t)); REPLACE INTO [t] SET t = 1, t = 2; END",
        "BEGIN UPDATE LOW_PRIORITY [t] SET t = 1, [t].a = 2; DELETE [t], u FROM [t] JOIN u; END",
        "BEGIN DELETE FROM [t] USING u, [t]; DELETE t FROM u AS t; END",
        "BEGIN TRUNCATE TABLE [t]; DROP TABLE IF EXISTS u, [t]; CREATE TABLE u LIKE [t]; END",
        "BEGIN ALTER TABLE [t] ADD t INT, DROP t; RENAME TABLE [t] TO u, v TO [t]; CREATE INDEX t ON [t] (t); END",
        "SELECT t.a FROM JSON_TABLE(t, '$' COLUMNS (a INT PATH '$')) AS t, t(1), DUAL",
        NULL,
    };
    check_patterns("db.t=db.old", patterns, "t", "`old`");
}

static void
test_table_that_moves(void)
{
    g_autofree char *renamed = rename_body("db.t=far.old", "SELECT t.a, db.t.a FROM t, u");
    g_assert_cmpstr(renamed, ==, "SELECT `old`.a, `far`.`old`.a FROM `far`.`old`, u");
}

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
    g_test_add_func("/rewrite/database", test_database);
    g_test_add_func("/rewrite/table", test_table);
    g_test_add_func("/rewrite/table-that-moves", test_table_that_moves);
    g_test_add_func("/account/secret", test_secret);
    g_test_add_func("/account/grantee", test_grantee);
    return g_test_run();
}
