#include "myhaul/sql/json_sql.h"

static MhValue
value_of(const char *text)
{
    return (MhValue){ text, strlen(text) };
}

static void
test_marks_follow_the_type(void)
{
    static const char *const cases[][3] = {
        { "4294967295", "INTEGER", "4294967295" },
        { "4294967295", "UNSIGNED INTEGER", "\t4294967295" },
        { "4294967296", "INTEGER", "\t4294967296" },
        { "4294967296", "UNSIGNED INTEGER", "4294967296" },
        { "-4294967296", "INTEGER", "-4294967296" },
        { "5", "DECIMAL", "\t\t5" },
        { "1", "DOUBLE", "1.0" },
        { "19.99", "DOUBLE", "19.99" },
        { "1e22", "DOUBLE", "1e22" },
        { "1e23", "DOUBLE", "\t1e23" },
        { "0.30000000000000004", "DOUBLE", "\t0.30000000000000004" },
        { "\"2024-01-02\"", "STRING", "\"2024-01-02\"" },
        { "\"2024-01-02\"", "DATE", "\t\"2024-01-02\"" },
        { "\"2024-01-02 03:04:05.000000\"", "TIMESTAMP", "\t\t\"2024-01-02 03:04:05.000000\"" },
        { "\"base64:type15:YQ\n==\"", "BLOB", "\t\"base64:type15:YQ\\n==\"" },
        { "1.5", "INTEGER", NULL },
        { "1", "", NULL },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        MhJsonToken token = mh_json_start(value_of(cases[i][0]));
        g_assert_true(mh_json_advance(&token));
        g_assert_true(mh_json_is_ambiguous(&token));
        g_autoptr(GString) carried = g_string_new(NULL);
        gboolean is_possible = mh_json_append_typed(carried, &token, value_of(cases[i][1]));
        g_assert_cmpstr(is_possible ? carried->str : NULL, ==, cases[i][2]);
    }
}

static void
test_only_marked_parts_are_built(void)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_assert_true(mh_json_append_sql(sql, value_of("{\"a'\": [1, {}], \"b\": [\t\t1.50, 1.5]}"), &(MhJsonSql){ 0 }));
    g_assert_cmpstr(sql->str, ==,
                    "JSON_OBJECT(_utf8mb4'a''',CAST(_utf8mb4'[1, {}]' AS JSON),_utf8mb4'b',JSON_ARRAY(1.50,1.5e0))");
}

static void
test_what_is_no_json_becomes_no_sql(void)
{
    g_autofree char *deep = g_strnfill(MH_JSON_MOST_DEPTH + 1, '[');
    g_autofree char *too_deep = g_strconcat(deep, "\t1", NULL);
    const char *const cases[] = { "",         "\t",       "[\t1",        "[\t1]]",        "\t1e",  "[\t1, id]",
                                  "\t1); DO", "{\t1: 2}", "{\"a\": \t}", "[\t\"unended]", too_deep };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) sql = g_string_new("before");
        /* A value has no NUL after it. */
        g_autofree char *copy = g_memdup2(cases[i], MAX(strlen(cases[i]), 1));
        g_assert_false(mh_json_append_sql(sql, (MhValue){ copy, strlen(cases[i]) }, &(MhJsonSql){ 0 }));
        g_assert_cmpstr(sql->str, ==, "before");
    }
}

static void
test_numbers_that_a_parser_changes_look_lossy(void)
{
    static const char *const lossy[] = { "1.50", "[1, 1e100]", "{\"a\": 0.12345678901234568}",
                                         "123456789012345678901" };
    static const char *const exact[] = { "", "[1, -2.5, 100, 9223372036854775807]", "\"1.50\"", "{\"1e99\": false}" };
    for (gsize i = 0; i < G_N_ELEMENTS(lossy); i++) {
        g_assert_true(mh_json_looks_lossy(value_of(lossy[i])));
        g_assert_false(mh_json_looks_lossy(value_of(exact[i])));
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/marks-follow-the-type", test_marks_follow_the_type);
    g_test_add_func("/json/only-marked-parts-are-built", test_only_marked_parts_are_built);
    g_test_add_func("/json/what-is-no-json-becomes-no-sql", test_what_is_no_json_becomes_no_sql);
    g_test_add_func("/json/numbers-that-a-parser-changes-look-lossy", test_numbers_that_a_parser_changes_look_lossy);
    return g_test_run();
}
