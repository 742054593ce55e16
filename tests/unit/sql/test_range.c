#include "myhaul/base/bytes.h"
#include "myhaul/sql/lexer.h"
#include "myhaul/sql/table/range.h"
#include "server/rows/midpoint.h"
#include "support.h"

#define BOUND(...) ((char *[]){ __VA_ARGS__, NULL })

static MhObject *
keyed_table_new(const char *kinds)
{
    MhObject *table = table_new(kinds);
    g_ptr_array_unref(table->key);
    table->key = g_ptr_array_ref(table->columns);
    return table;
}

static MhColumn *
key_part(const MhObject *table, guint index)
{
    return table->key->pdata[index];
}

static void
assert_range(MhRange range, const char *expected)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    mh_sql_append_range(sql, &range);
    g_assert_true(g_str_has_prefix(sql->str, " FROM `db`.`t`"));
    g_assert_cmpstr(sql->str + strlen(" FROM `db`.`t`"), ==, expected);
}

static void
test_half_open(void)
{
    g_autoptr(MhObject) table = keyed_table_new("nn");
    assert_range((MhRange){ .table = table }, "");
    assert_range((MhRange){ .table = table, .lower = BOUND("1", "2"), .upper = BOUND("3", "-4") },
                 " WHERE ((`a` > 1) OR (`a` = 1 AND `b` >= 2)) AND ((`a` < 3) OR (`a` = 3 AND `b` < -4))");
}

static void
test_descending(void)
{
    g_autoptr(MhObject) table = keyed_table_new("nn");
    key_part(table, 1)->descending = TRUE;
    assert_range((MhRange){ .table = table, .lower = BOUND("1", "2"), .upper = BOUND("3", "4") },
                 " WHERE ((`a` > 1) OR (`a` = 1 AND `b` <= 2)) AND ((`a` < 3) OR (`a` = 3 AND `b` > 4))");
    g_autoptr(GString) order = g_string_new(NULL);
    mh_sql_append_key_order(order, table, FALSE);
    mh_sql_append_key_order(order, table, TRUE);
    g_assert_cmpstr(order->str, ==, " ORDER BY `a`,`b` DESC ORDER BY `a` DESC,`b`");
}

static void
test_literals(void)
{
    g_autoptr(MhObject) table = keyed_table_new("lbtp");
    char **bound = BOUND("e9", "", "2024-01-02", "::1");
    g_autoptr(GString) sql = g_string_new(NULL);
    for (guint i = 0; i < table->key->len; i++)
        mh_sql_append_bound_part(g_string_append_c(sql, ' '), key_part(table, i), bound[i]);
    g_assert_cmpstr(sql->str, ==, " _latin1 X'e9' _binary X'' '2024-01-02' '::1'");
}

/* The list may be padded for the optimizer's sake, with repeats and with what no row can hold. */
static void
assert_positions(GStrv lower, GStrv upper, const char *expected)
{
    g_autoptr(MhObject) table = keyed_table_new("o");
    key_part(table, 0)->members = 3;
    g_autoptr(GString) sql = g_string_new(NULL);
    mh_sql_append_range(sql, &(MhRange){ .table = table, .lower = lower, .upper = upper });
    g_assert_null(strpbrk(sql->str, "<>"));

    char listed[] = "....";
    for (MhLexer lexer = mh_lexer_start(sql->str, sql->len, NULL); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer))
        for (int position = 0; position <= 3; position++)
            if (lexer.token.length == 1 && *lexer.token.text == '0' + position)
                listed[position] = *lexer.token.text;
    g_assert_cmpstr(listed, ==, expected);
}

static void
test_enums(void)
{
    assert_positions(BOUND("2"), NULL, "..23");
    assert_positions(BOUND("3"), NULL, "...3");
    assert_positions(NULL, BOUND("2"), "01..");
    assert_positions(NULL, BOUND("0"), "....");
}

static void
test_clauses(void)
{
    g_autoptr(MhObject) table = keyed_table_new("n");
    table->key_name = g_strdup("k`");
    table->row_start = g_strdup("row_start");
    table->row_end = g_strdup("row_end");
    assert_range((MhRange){ .table = table, .upper = BOUND("5"), .partition = "p", .condition = "x OR y -- why" },
                 " PARTITION (`p`) FOR SYSTEM_TIME ALL FORCE INDEX (`k```) WHERE `row_start` < `row_end`"
                 " AND ((`a` < 5)) AND (x OR y -- why\n)");
}

static void
test_description(void)
{
    g_autoptr(MhObject) table = keyed_table_new("nu");
    g_autofree char *text =
        mh_range_describe(&(MhRange){ .table = table, .lower = BOUND("1", "78"), .upper = BOUND("5", "ff") });
    g_assert_cmpstr(text, ==, "key (`a`,`b`) from (1, 'x') to before (5, _utf8mb4 X'ff')");
}

static gboolean
is_valid(const char *kinds, GStrv bound)
{
    g_autoptr(MhObject) table = keyed_table_new(kinds);
    return mh_bound_is_valid(table->key, bound);
}

static void
test_bounds(void)
{
    g_assert_true(is_valid("notpub", BOUND("-1.50", "3", "-838:59:59.5", "::ffff:1.2.3.4", "", "00ff")));
    g_assert_false(is_valid("", (char *[]){ NULL }));
    g_assert_false(is_valid("nn", BOUND("1")));
    g_assert_false(is_valid("n", BOUND("1", "2")));
    static char *const wrong[][2] = { { "n", "" },    { "n", "-" },  { "n", "--1" }, { "n", "1 OR 1" },
                                      { "o", "-1" },  { "t", "" },   { "t", "1'" },  { "p", "a\\" },
                                      { "u", "abc" }, { "b", "zz" }, { "b", "00''" } };
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        if (is_valid(wrong[i][0], BOUND(wrong[i][1])))
            g_error("'%s' passed as a bound of kind %s", wrong[i][1], wrong[i][0]);
}

/* Guesses go into SQL as bounds do, and `last` is what guarantees progress. */
static char *
best_guess(const char *kind, const char *first, const char *last)
{
    g_autoptr(MhObject) table = keyed_table_new(kind);
    g_autoptr(GPtrArray) guesses = mh_midpoint_guesses(key_part(table, 0), first, last);
    for (guint i = 0; i < guesses->len; i++)
        if (!mh_bound_is_valid(table->key, BOUND(guesses->pdata[i])))
            g_error("the guess %s between %s and %s is no bound", (char *)guesses->pdata[i], first, last);
    g_assert_cmpstr(guesses->pdata[guesses->len - 1], ==, last);
    return g_strdup(guesses->pdata[0]);
}

static void
test_guesses_halve(void)
{
    static const char *const cases[][4] = {
        { "n", "0", "100", "50" },
        { "n", "-100", "-50", "-75" },
        { "n", "1", "2", "2" },
        { "n", "0", "18446744073709551614", "9223372036854775807" },
        { "n", "0.25", "0.75", "0.50000000000000000000" },
        { "o", "1", "5", "3" },
        { "t", "2000-06-15", "2020-02-03", "2010-01-01" },
        { "t", "2024-05-01 08:30:00", "2024-05-01 20:10:59", "2024-05-01 14:00:00" },
        { "t", "2023-12-31", "2024-01-05", "2024-01-01" },
        { "t", "-10:00:00", "99:00:00", "00:00:00" },
        { "b", "0100", "01ff", "0180" },
        { "b", "", "80", "40" },
        { "u", "6b41", "6b7a", "6b6e" },
        { "u", "d0b0", "d18f", "d180" },
        { "p", "00000000-0000-7000-8000-000000000000", "e0000000-1111-7111-9111-111111111111",
          "70000000-0000-7000-9000-000000000000" },
        { "p", "11111111-1111-1111-8111-211111111111", "00000000-0000-1000-8000-a00000000000",
          "00000000-0000-1000-8000-600000000000" },
        { "p", "10.0.0.1", "10.0.0.9", "10.0.0.9" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *guess = best_guess(cases[i][0], cases[i][1], cases[i][2]);
        g_assert_cmpstr(guess, ==, cases[i][3]);
    }
}

static char *
random_hex(GRand *random)
{
    g_autoptr(GString) bytes = random_bytes(random, g_rand_int(random) % 5);
    return mh_bound_part_new(&(MhColumn){ .encoding = MH_ENCODING_BINARY }, (MhValue){ bytes->str, bytes->len });
}

static void
test_guesses_lie_between(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 3000; round++) {
        g_autofree char *a = random_hex(random);
        g_autofree char *b = random_hex(random);
        if (strcmp(a, b) >= 0)
            continue;
        g_autofree char *guess = best_guess("b", a, b);
        g_assert_cmpstr(guess, >, a);
        g_assert_cmpstr(guess, <=, b);
        /* Only the server knows the order of text, which need not even be valid. */
        g_free(best_guess("u", a, b));
        g_free(best_guess("s", b, a));
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/range/takes-its-lower-bound-and-not-its-upper", test_half_open);
    g_test_add_func("/range/a-descending-part-turns-comparisons", test_descending);
    g_test_add_func("/range/literals-keep-their-bytes", test_literals);
    g_test_add_func("/range/enum-positions-are-listed", test_enums);
    g_test_add_func("/range/a-condition-cannot-widen-it", test_clauses);
    g_test_add_func("/range/is-described-readably", test_description);
    g_test_add_func("/range/only-a-harmless-bound-is-valid", test_bounds);
    g_test_add_func("/midpoint/the-best-guess-halves-the-range", test_guesses_halve);
    g_test_add_func("/midpoint/guesses-are-valid-bounds-within-the-range", test_guesses_lie_between);
    return g_test_run();
}
