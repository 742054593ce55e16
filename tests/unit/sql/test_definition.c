#include "myhaul/sql/definition.h"
#include "support.h"

typedef struct {
    MhObjectKind kind;
    const char *text;
} Definition;

static MhObject *
object_new(Definition definition)
{
    MhObject *object = defined_object_new(definition.kind, "x", definition.text);
    object->table = definition.kind == MH_OBJECT_TRIGGER ? g_strdup("t") : NULL;
    return object;
}

static void
test_own_definition_passes(void)
{
    static const Definition cases[] = {
        { MH_OBJECT_DATABASE, "CREATE DATABASE `x` /*!40100 DEFAULT CHARACTER SET utf8mb4 */" },
        { MH_OBJECT_TABLE, "CREATE TABLE `x` (`a` int)" },
        { MH_OBJECT_SEQUENCE, "CREATE SEQUENCE `x` start with 1" },
        { MH_OBJECT_VIEW, "CREATE ALGORITHM=MERGE DEFINER=`a`@`%` SQL SECURITY INVOKER VIEW `db`.`x` AS select 1" },
        { MH_OBJECT_FUNCTION, "CREATE DEFINER=`role` AGGREGATE FUNCTION `x`() RETURNS int RETURN 1" },
        { MH_OBJECT_PROCEDURE, "create /* why */ procedure x() begin end" },
        { MH_OBJECT_PACKAGE_BODY, "CREATE PACKAGE BODY `x` AS END" },
        { MH_OBJECT_TRIGGER, "CREATE OR REPLACE DEFINER='a'@'b' TRIGGER IF NOT EXISTS X BEFORE INSERT ON t DO 1" },
        { MH_OBJECT_EVENT, "CREATE EVENT `x` ON SCHEDULE EVERY 1 DAY DO DO 1" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(MhObject) object = object_new(cases[i]);
        g_autoptr(GError) error = NULL;
        mh_definition_check(object, &error);
        g_assert_no_error(error);
    }
}

static void
test_other_definition_is_damage(void)
{
    static const Definition cases[] = {
        { MH_OBJECT_DATABASE, "DROP DATABASE `x`" },
        { MH_OBJECT_DATABASE, "CREATE OR REPLACE DATABASE `x`" },
        { MH_OBJECT_TABLE, "" },
        { MH_OBJECT_TABLE, "CREATE TABLE `y` (`a` int)" },
        { MH_OBJECT_TABLE, "CREATE TABLE `X` (`a` int)" },
        { MH_OBJECT_TABLE, "CREATE TABLE `x`.`y` (`a` int)" },
        { MH_OBJECT_TABLE, "CREATE TABLE IF NOT EXISTS `x` (`a` int)" },
        { MH_OBJECT_TABLE, "CREATE TEMPORARY TABLE `x` (`a` int)" },
        { MH_OBJECT_TABLE, "CREATE TABLE `x` (`a` int) SELECT 1" },
        { MH_OBJECT_TABLE, "CREATE VIEW `x` AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW `other`.`x` AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW 'x' AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW /* `x` */ `y` AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW /*!99999 `x` */ `y` AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW `db`./*!99999 `x` */ `y` AS select 1" },
        { MH_OBJECT_VIEW, "CREATE VIEW `x` /*!99999 AS */ .`y` AS select 1" },
        { MH_OBJECT_TABLE, "CREATE TABLE `x` (`a` int) AS TABLE `y`" },
        { MH_OBJECT_TRIGGER, "CREATE TRIGGER `x` BEFORE INSERT ON `other` FOR EACH ROW DO 1" },
        { MH_OBJECT_PACKAGE, "CREATE PACKAGE BODY `x` AS END" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(MhObject) object = object_new(cases[i]);
        g_autoptr(GError) error = NULL;
        if (mh_definition_check(object, &error))
            g_error("this passed: %s", cases[i].text);
        assert_failure(&error, MH_ERROR_DAMAGED, "*x*");
    }
}

static void
test_check_follows_the_sql_mode(void)
{
    g_autoptr(MhObject) object = defined_object_new(MH_OBJECT_PROCEDURE, "x", "CREATE PROCEDURE \"x\"() DO 1");
    g_assert_false(mh_definition_check(object, NULL));
    object->sql_mode = g_strdup("ANSI_QUOTES");
    g_assert_true(mh_definition_check(object, NULL));
}

static char *
difference(MhObjectKind kind, const char *dumped, const char *found)
{
    g_autoptr(MhObject) left = defined_object_new(kind, "t", dumped);
    g_autoptr(MhObject) right = defined_object_new(kind, "t", found);
    return mh_definition_difference(left, right);
}

static void
check_tables(const char *const pair[2], gboolean differ)
{
    for (int first = 0; first < 2; first++) {
        g_autofree char *dumped = g_strconcat("CREATE TABLE `t` ", pair[first], NULL);
        g_autofree char *found = g_strconcat("CREATE TABLE `t` ", pair[1 - first], NULL);
        g_autofree char *text = difference(MH_OBJECT_TABLE, dumped, found);
        if ((text != NULL) != differ)
            g_error("%s and %s: %s", dumped, found, text != NULL ? text : "no difference was found");
    }
}

#define FOREIGN "(`a` int,CONSTRAINT `f` FOREIGN KEY (`a`) REFERENCES `p` (`a`)"

static void
test_harmless_differences(void)
{
    static const char *const pairs[][2] = {
        { "(`a` int(11) DEFAULT NULL)", "(\n  `a` INT\n)" },
        { "(`a` int DEFAULT '5')", "(`a` int DEFAULT 5)" },
        { "(`a` decimal(3,1) DEFAULT '-1.5')", "(`a` decimal(3,1) DEFAULT -1.5)" },
        { "(`a` binary(2) DEFAULT 0x4142)", "(`a` binary(2) DEFAULT 'AB')" },
        { "(`a` timestamp DEFAULT CURRENT_TIMESTAMP)", "(`a` timestamp DEFAULT current_timestamp())" },
        { "(`a` int COMMENT 'it''s')", "(`a` int COMMENT 'it\\'s')" },
        { "(`a` text) CHARSET=utf8", "(`a` text) CHARSET=utf8mb3 COLLATE=utf8mb3_general_ci" },
        { "(`a` text CHARACTER SET latin1) CHARSET=latin1", "(`a` text) CHARSET=latin1" },
        { "(`a` text COLLATE ucs2_bin) CHARSET=ucs2 COLLATE=ucs2_bin", "(`a` text) CHARSET=ucs2 COLLATE=ucs2_bin" },
        { "(`a` text,CHECK (`a` > _utf8mb4'x'))", "(`a` text,CHECK (`a` > 'x'))" },
        { FOREIGN " ON DELETE RESTRICT ON UPDATE NO ACTION)", FOREIGN ")" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
        check_tables(pairs[i], FALSE);
    g_assert_null(difference(MH_OBJECT_DATABASE, "CREATE DATABASE `t`",
                             "CREATE DATABASE `t` /*!80016 DEFAULT ENCRYPTION='N' */"));
}

static void
test_real_differences(void)
{
    static const char *const pairs[][2] = {
        { "(`a` int)", "(`A` int)" },
        { "(`a` int)", "(`a` bigint)" },
        { "(`a` int)", "(`a` int unsigned)" },
        { "(`a` int)", "(`a` int NOT NULL)" },
        { "(`a` int)", "(`a` int,`b` int)" },
        { "(`a` int(5) unsigned zerofill)", "(`a` int(6) unsigned zerofill)" },
        { "(`a` char(1))", "(`a` char(2))" },
        { "(`a` decimal(9,2))", "(`a` decimal(9,3))" },
        { "(`a` int DEFAULT 1)", "(`a` int DEFAULT -1)" },
        { "(`a` text DEFAULT NULL)", "(`a` text DEFAULT 'NULL')" },
        { "(`a` text DEFAULT 'x')", "(`a` text DEFAULT 'X')" },
        { "(`a` blob DEFAULT 'x\\0a')", "(`a` blob DEFAULT 'x\\0b')" },
        { "(`a` enum('x','y'))", "(`a` enum('y','x'))" },
        { "(`a` text) CHARSET=utf8mb3", "(`a` text) CHARSET=utf8mb4" },
        { "(`a` text CHARACTER SET latin1) CHARSET=utf8", "(`a` text) CHARSET=utf8" },
        { "(`a` text COLLATE latin1_general_ci) CHARSET=latin1", "(`a` text) CHARSET=latin1" },
        { "(`a` int) COLLATE=utf8mb4_general_ci", "(`a` int) COLLATE=utf8mb4_0900_ai_ci" },
        { "(`a` int,KEY `k` (`a`))", "(`a` int,UNIQUE KEY `k` (`a`))" },
        { "(`a` int,KEY `k` (`a`))", "(`a` int,KEY `k` (`a`) /*!80000 INVISIBLE */)" },
        { "(`a` int,KEY `k` (`a`),KEY `l` (`a`))", "(`a` int,KEY `l` (`a`),KEY `k` (`a`))" },
        { FOREIGN " ON DELETE CASCADE)", FOREIGN ")" },
        { "(`a` int) ENGINE=InnoDB", "(`a` int) ENGINE=MyISAM" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
        check_tables(pairs[i], TRUE);
    g_autofree char *text = difference(MH_OBJECT_VIEW, "CREATE VIEW `t` AS select 1", "CREATE VIEW `t` AS select 2");
    g_assert_true(g_pattern_match_simple("the dump has [*select 1 ] where the server has [*select 2 ]", text));
}

static void
test_counter_may_be_ahead(void)
{
    static const char unused[] = "CREATE TABLE `t` (`a` int)";
    static const char used[] = "CREATE TABLE `t` (`a` int) AUTO_INCREMENT=10";
    g_assert_null(difference(MH_OBJECT_TABLE, unused, used));
    g_autofree char *text = difference(MH_OBJECT_TABLE, used, unused);
    g_assert_cmpstr(text, ==, "AUTO_INCREMENT is 10 in the dump, but only 1 on the server");
}

static void
test_context_counts(void)
{
    g_autoptr(MhObject) dumped = defined_object_new(MH_OBJECT_EVENT, "t", "CREATE EVENT `t` DO DO 1");
    g_autoptr(MhObject) found = defined_object_new(MH_OBJECT_EVENT, "t", "CREATE EVENT `t` DO DO 1");
    dumped->sql_mode = g_strdup("STRICT_TRANS_TABLES,NO_AUTO_CREATE_USER");
    found->sql_mode = g_strdup("STRICT_TRANS_TABLES");
    g_assert_null(mh_definition_difference(dumped, found));
    dumped->time_zone = g_strdup("+00:00");
    found->time_zone = g_strdup("+01:00");
    g_autofree char *text = mh_definition_difference(dumped, found);
    g_assert_true(g_pattern_match_simple("*time_zone=+00:00*time_zone=+01:00*", text));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/definition/check/one-that-creates-its-object-passes", test_own_definition_passes);
    g_test_add_func("/definition/check/any-other-is-damage", test_other_definition_is_damage);
    g_test_add_func("/definition/check/follows-the-sql-mode", test_check_follows_the_sql_mode);
    g_test_add_func("/definition/compare/ways-of-printing-raise-no-alarm", test_harmless_differences);
    g_test_add_func("/definition/compare/real-differences-are-found", test_real_differences);
    g_test_add_func("/definition/compare/a-counter-may-be-ahead-but-not-behind", test_counter_may_be_ahead);
    g_test_add_func("/definition/compare/the-session-context-counts", test_context_counts);
    return g_test_run();
}
