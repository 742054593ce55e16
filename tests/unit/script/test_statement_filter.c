/* Which statements of a script the filters take, and what --rename and the definer options make of them. */
#include "support.h"

#include "script/filter/statement_filter.h"

static GPtrArray *
list_of(const char *text)
{
    if (text == NULL)
        return NULL;
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(list, (gpointer)text);
    return list;
}

/* The statements that come out, each ended by a semicolon, and then the message of any failure. */
static char *
filter(const char *text, const char *tables, const MhAdaptOptions *adapt)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) table_list = list_of(tables);
    g_autoptr(MhSelection) selection =
        mh_selection_new(&(MhSelectionOptions){ .tables = table_list, .is_for_load = TRUE }, NULL);
    const MhScriptOptions options = { .adapt = adapt, .selection = selection };
    g_autoptr(MhScript) script = mh_script_new(trickle_source_new(text, strlen(text), G_MAXSIZE), NULL, NULL);
    g_autoptr(MhCatalog) catalog = mh_catalog_new();
    g_autoptr(MhLog) log = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    g_autoptr(MhStatementFilter) statements = mh_statement_filter_new(script, &options, FALSE, catalog, log, NULL);
    GString *out = g_string_new(NULL);
    const MhScriptStatement *next = NULL;
    while (mh_statement_filter_next(statements, &next, &error) && next != NULL) {
        if (next->verb == MH_VERB_SKIPPED)
            g_string_append(out, "(skipped);");
        else if (next->verb != MH_VERB_USE)
            g_string_append_printf(out, "%.*s;", (int)next->length, next->text);
    }
    return g_string_free(g_string_append(out, error != NULL ? error->message : ""), FALSE);
}

/* `expected` is a glob. */
static void
check(const char *text, const char *tables, MhAdaptOptions adapt, const char *expected)
{
    g_autofree char *found = filter(text, tables, &adapt);
    if (!g_pattern_match_simple(expected, found))
        g_assert_cmpstr(found, ==, expected);
}

static void
test_selection(void)
{
    const MhAdaptOptions none = { 0 };
    check("USE db; DROP TABLE t, u; CREATE TABLE u (a INT); INSERT INTO u VALUES (1); INSERT INTO t VALUES (2);",
          "db.t", none, "*DROP table IF EXISTS `db`.`t`;(skipped);INSERT INTO t VALUES (2);");
    check("USE db; CREATE TABLE t (a INT); UPDATE t SET a = 1;", "db.t", none, "*;line 1 may change table db.t*");
    check("USE db; CALL p(@n); INSERT INTO t VALUES (@n);", "db.t", none, "line 1 needs @n*");
    check("CREATE TABLE t (a INT);", NULL, none, "the script does not say which database*");
}

static void
test_rename(void)
{
    g_autoptr(GPtrArray) renames = list_of("db=new");
    const MhAdaptOptions adapt = { .renames = renames };
    check("CREATE DATABASE db; USE db; CREATE EVENT e ON SCHEDULE AT NOW() ENABLE DO DO 1;", NULL, adapt,
          "CREATE DATABASE `new`;CREATE EVENT e ON SCHEDULE AT NOW() DISABLE DO DO 1;");
    check("USE db; INSERT INTO t VALUES ('db.t');", NULL, adapt, "INSERT INTO t VALUES ('db.t');");
    check("USE db; INSERT INTO db.t VALUES (1);", NULL, adapt, "line 1 names the database db*");
    check("USE db; SET @sql = 'DROP TABLE db.t';", NULL, adapt, "line 1 names the database db*");
    check("USE db; SELECT 'DROP TABLE db.t' INTO @sql FROM u;", NULL, adapt, "line 1 names the database db*");
    check("USE db; SET NAMES sjis; INSERT INTO t SELECT '\x95\\' FROM db.u WHERE '\x95\\';", NULL, adapt,
          "SET NAMES sjis;line 1 names the database db*");
    check("USE other; DO 1;", NULL, adapt, "*--rename db=new matches no*");
}

static void
test_definers(void)
{
    static const char *const definers[] = { "`a`@`b`", "`a_role`", "CURRENT_USER", "CURRENT_USER()" };
    char account[] = "app@%";
    for (gsize i = 0; i < G_N_ELEMENTS(definers); i++) {
        g_autofree char *text = g_strdup_printf(
            "USE db; /*!50001 CREATE */ /*!50013 DEFINER=%s*/ /*!50001 VIEW v AS SELECT 1 */;", definers[i]);
        g_autofree char *skipped = filter(text, NULL, &(MhAdaptOptions){ .skip_definer = TRUE });
        g_assert_cmpstr(skipped, ==, "/*!50001 CREATE */ /*!50013 */ /*!50001 VIEW v AS SELECT 1 */;");
        g_autofree char *replaced = filter(text, NULL, &(MhAdaptOptions){ .definer = account });
        g_assert_cmpstr(replaced, ==,
                        "/*!50001 CREATE */ /*!50013 DEFINER=`app`@`%` */ /*!50001 VIEW v AS SELECT 1 */;");
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/statement-filter/selection", test_selection);
    g_test_add_func("/statement-filter/rename", test_rename);
    g_test_add_func("/statement-filter/definers", test_definers);
    return g_test_run();
}
