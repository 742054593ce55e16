#include "innodb/routing/expression.h"
#include "myhaul/innodb/router.h"
#include "support.h"

#define COLUMNS                                                                                                        \
    "CREATE TABLE `t` (`i` bigint, `u` bigint unsigned, `m` decimal(9,2), `d` datetime(1), `s` timestamp(1), "         \
    "`v` varchar(9) CHARACTER SET latin1, PRIMARY KEY (`v`(3)))"

typedef struct {
    MhObject *table;
    MhTableDef *definition;
} Table;

static Table
table_with(const char *tail)
{
    g_autofree char *text = g_strconcat(COLUMNS, tail, NULL);
    Table self = { .table = defined_object_new(MH_OBJECT_TABLE, "t", text) };
    self.definition = mh_table_def_parse(self.table->definition, NULL);
    g_assert_true(mh_table_describe(self.table, self.definition, NULL, NULL));
    return self;
}

static void
table_clear(Table *self)
{
    mh_table_def_free(self->definition);
    mh_object_unref(self->table);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

static void
assert_parsed(const char *tail, const char *plain_tail, const char *leaves)
{
    g_auto(Table) table = table_with(tail);
    g_autoptr(GError) error = NULL;
    g_autoptr(MhPartitioning) parsed = mh_partitioning_parse(table.definition, &error);
    g_assert_no_error(error);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < parsed->leaves->len; i++) {
        const MhPartitionLeaf *leaf = &g_array_index(parsed->leaves, MhPartitionLeaf, i);
        g_string_append_printf(found, "%s:%" G_GUINT64_FORMAT " ", leaf->name, leaf->max_rows);
    }
    g_assert_cmpstr(found->str, ==, leaves);
    g_assert_cmpstr(parsed->plain_tail->str, ==, plain_tail);
}

static void
test_leaves(void)
{
    assert_parsed(" /*!80016 ENCRYPTION='N' */\n/*!50100 PARTITION BY KEY */ /*!50611 ALGORITHM = 1 */ /*!50100 (i)\n"
                  "PARTITIONS 2 */",
                  ") /*!80016 ENCRYPTION='N' */", "p0:0 p1:0 ");
    assert_parsed(" COMMENT='PARTITION BY' PARTITION BY RANGE (`i`) SUBPARTITION BY HASH (`u`) SUBPARTITIONS 2 "
                  "(PARTITION `a``,` VALUES LESS THAN (-1) MAX_ROWS = 7, PARTITION b VALUES LESS THAN MAXVALUE)",
                  ") COMMENT='PARTITION BY'", "a`,sp0:7 a`,sp1:7 bsp0:0 bsp1:0 ");
    assert_parsed(" PARTITION BY LIST (`i`) SUBPARTITION BY KEY (`u`) (PARTITION a DEFAULT MAX_ROWS = 7 "
                  "(SUBPARTITION x COMMENT = ')' ENGINE = InnoDB, SUBPARTITION y MAX_ROWS = 8))",
                  ")", "x:7 y:8 ");
}

static void
test_refusals(void)
{
    static const char *const cases[][2] = {
        { "SYSTEM_TIME PARTITIONS 2", "*has SYSTEM_TIME*" },
        { "KEY ALGORITHM = CRC32C (`i`)", "*has ALGORITHM = CRC32C*" },
        { "KEY ()", "*by a key with a prefix" },
        { "HASH (`i`) PARTITIONS 0", "*has 0" },
        { "HASH (`i`) PARTITIONS 8192 SUBPARTITION BY HASH (`i`) SUBPARTITIONS 8192", "*an unknown form" },
        { "HASH (`i`) (PARTITION a TABLESPACE = `x`)", "*has TABLESPACE*" },
        { "RANGE (`i`)", "*an unknown form" },
        { "RANGE (`i`) (PARTITION a VALUES LESS THAN (1 + 1))", "*the value 1 + 1,*" },
        { "RANGE COLUMNS (`i`, `u`) (PARTITION a VALUES LESS THAN (1))", "*the value 1,*" },
        { "LIST COLUMNS (`v`) (PARTITION a VALUES IN ('я'))", "*the value 'я',*" },
        { "LIST COLUMNS (`m`) (PARTITION a VALUES IN (1))", "*column m, which is a decimal" },
        { "HASH (floor(`m` * 2))", "*by floor(`m` * 2), which only the server*" },
        { "HASH (yearweek(`d`))", "*only the server*" },
        { "HASH (year(`s`))", "*only the server*" },
        { "HASH (ascii(`v`))", "*only the server*" },
        { "HASH (- - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - `i`)", "*only the server*" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *tail = g_strconcat(" PARTITION BY ", cases[i][0], NULL);
        g_auto(Table) table = table_with(tail);
        g_autoptr(GError) error = NULL;
        g_autoptr(MhPartitioning) parsed = mh_partitioning_parse(table.definition, &error);
        g_assert_false(parsed != NULL && mh_router_check(parsed, table.table, table.definition, &error));
        assert_failure(&error, MH_ERROR_FAILED, cases[i][1]);
    }
}

static void
assert_value(const char *text, const char *moment, const char *expected)
{
    g_auto(Table) table = table_with("");
    const MhValue date = { moment, moment != NULL ? strlen(moment) : 0 };
    const MhValue row[] = { VALUE("-7"), VALUE("18446744073709551615"), VALUE("-2.50"), date, date, NULL_VALUE };
    g_autoptr(GError) error = NULL;
    g_autoptr(MhExpression) expression =
        mh_expression_new((MhSpan){ text, text + strlen(text) }, table.table, table.definition, &error);
    g_assert_no_error(error);
    MhNumber number;
    gboolean is_done = mh_expression_evaluate(expression, row, &number);
    g_autofree char *digits = g_strdup_printf("%s%" G_GUINT64_FORMAT, number.is_negative ? "-" : "", number.size);
    g_assert_cmpstr(!is_done ? "failure" : number.is_null ? "NULL" : digits, ==, expected);
}

static void
test_arithmetic(void)
{
    assert_value("`i` MOD 5 + -`i` DIV 2 * 3 - abs(`i`) % 2", NULL, "6");
    assert_value("((`i` - -(9)) * (1 - 4))", NULL, "-6");
    assert_value("`u` + `i`", NULL, "18446744073709551608");
    assert_value("`u` - `i`", NULL, "failure");
    assert_value("1 + `i` DIV 0", NULL, "NULL");
    assert_value("floor(`m`) * 100 + ceiling(`m`) * 10 + `m` DIV 2", NULL, "-321");
    assert_value("year(`d`) + 1", NULL, "NULL");
}

static void
test_calendar(void)
{
    assert_value("to_days(`d`)", "2020-01-01 00:00:00.0", "737790");
    assert_value("to_days(`d`)", "2020-01-00 00:00:00.0", "NULL");
    assert_value("to_seconds(`d`)", "2009-11-29 13:43:32.5", "63426721412");
    assert_value("dayofweek(`d`) * 1000 + dayofyear(`d`)", "2000-12-31 00:00:00.0", "1366");
    assert_value("yearweek(`d`,0)", "1987-01-01 00:00:00.0", "198652");
    assert_value("yearweek(`d`,3)", "2024-12-30 00:00:00.0", "202501");
    assert_value("extract(year_month from `d`)", "2019-07-02 01:02:03.0", "201907");
    assert_value("ceiling(unix_timestamp(`s`))", "2038-01-19 03:14:06.5", "2147483647");
    assert_value("year(`d`)", "20x0", "failure");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/routing/leaves-are-named-as-the-server-names-them", test_leaves);
    g_test_add_func("/routing/what-is-not-known-is-refused-with-its-cause", test_refusals);
    g_test_add_func("/routing/arithmetic-is-the-servers", test_arithmetic);
    g_test_add_func("/routing/dates-are-the-servers", test_calendar);
    return g_test_run();
}
