#include <float.h>

#include "myhaul/rows/checksum.h"
#include "myhaul/rows/text_writer.h"
#include "support.h"

#define HEAD "INSERT INTO `t` (`a`) VALUES\n"
#define ZEROS "00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"

/* `values` holds the rows one after another. */
static GString *
encode(const MhObject *table, MhFormat format, const MhValue *values, guint rows)
{
    GString *text = g_string_new(NULL);
    g_autoptr(MhRowWriter) writer = row_writer_new(table, format, text);
    for (gsize i = 0; i < rows; i++)
        g_assert_true(writer->add(writer, values + i * table->columns->len, NULL));
    g_assert_true(writer->finish(writer, NULL));
    return text;
}

static void
check_decoding(const MhObject *table, MhRowReader *reader, const MhValue *values, guint rows)
{
    g_autoptr(GError) error = NULL;
    const MhValue *row = NULL;
    for (gsize i = 0; i < rows; i++) {
        mh_row_reader_next(reader, &row, &error);
        g_assert_no_error(error);
        assert_same_row(row, values + i * table->columns->len, table->columns->len);
    }
    g_assert_true(mh_row_reader_next(reader, &row, NULL));
    g_assert_null(row);
}

/* In every text format, read whole and by `step` bytes, under the tightest limit, and converted to TSV. */
static void
check_round_trip(const MhObject *table, const MhValue *values, guint rows, gsize step)
{
    MhChecksum checksum = { 0 };
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (gsize i = 0; i < rows; i++)
        mh_checksum_add(&checksum, values + i * table->columns->len, table->columns->len, scratch);
    g_autoptr(GString) tsv = encode(table, MH_FORMAT_TSV, values, rows);

    for (MhFormat format = 0; format < MH_FORMAT_PARQUET; format++) {
        g_autoptr(GString) text = encode(table, format, values, rows);
        g_autoptr(MhRowReader) reader = mh_row_format(format)->new_reader(
            table, trickle_source_new(text->str, text->len, step), checksum.largest_row);
        check_decoding(table, reader, values, rows);

        g_autoptr(MhRowReader) again =
            mh_row_format(format)->new_reader(table, mh_memory_source_new(text->str, text->len), checksum.largest_row);
        g_autoptr(MhSource) converter = mh_tsv_source_new(table, again);
        g_autoptr(GString) converted = g_string_new(NULL);
        g_assert_true(mh_source_drain(converter, converted, G_MAXUINT64, NULL, NULL));
        assert_same_bytes(converted, tsv);
    }
}

static void
test_text_is_as_documented(void)
{
    g_autoptr(MhObject) table = table_new("ndtublu");
    guint64 storage = 0;
    const MhValue row[] = { VALUE("-1.50"),      mh_value_of_double(2.5, &storage),
                            VALUE("2024-02-29"), VALUE("a\t\"b'"),
                            VALUE("\n"),         VALUE("\xe9"),
                            NULL_VALUE };
    g_autoptr(GString) tsv = encode(table, MH_FORMAT_TSV, row, 1);
    g_autoptr(GString) csv = encode(table, MH_FORMAT_CSV, row, 1);
    g_autoptr(GString) sql = encode(table, MH_FORMAT_SQL, row, 1);
    g_assert_cmpstr(tsv->str, ==, "-1.50\t2.5\t2024-02-29\ta\\t\"b'\t\\n\t\xe9\t\\N\n");
    g_assert_cmpstr(csv->str, ==, "-1.50,2.5,2024-02-29,\"a\t\"\"b'\",\"\n\",\"\xe9\",NULL\n");
    g_assert_true(g_str_has_prefix(sql->str, "SET NAMES utf8mb4;\n"));
    g_assert_cmpstr(strstr(sql->str, "INSERT"), ==,
                    "INSERT INTO `t` (`a`,`b`,`c`,`d`,`e`,`f`,`g`) VALUES\n"
                    "(-1.50,2.5e0,'2024-02-29','a\t\"b\\'',X'0a',_latin1 X'e9',NULL);\n");
}

static void
test_lookalikes_stay_apart(void)
{
    const MhValue values[] = { NULL_VALUE,       VALUE(""),     VALUE("NULL"),  VALUE("\\N"),  VALUE("N"),
                               VALUE("\""),      VALUE("\"\""), VALUE("\\"),    VALUE("'"),    VALUE("X'00'"),
                               VALUE("),"),      VALUE(");\n"), VALUE("SET a"), VALUE("\r\n"), VALUE(","),
                               VALUE("\",\n\""), VALUE("\0"),   VALUE("_a b") };
    static const char *const shapes[] = { "u", "b", "p", "l", "a", "s", "uu", "bsp" };
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autoptr(MhObject) table = table_new(shapes[i]);
        check_round_trip(table, values, G_N_ELEMENTS(values) / table->columns->len, 1);
    }
}

static void
test_all_bytes_survive(void)
{
    g_autoptr(MhObject) table = table_new("ubplas");
    char bytes[256];
    MhValue values[257 * 6];
    for (gsize i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = i / 6 < sizeof bytes ? (MhValue){ bytes + i / 6, 1 } : (MhValue){ bytes, sizeof bytes };
    check_round_trip(table, values, 257, 1);
}

static void
test_numbers_and_times_survive(void)
{
    g_autoptr(MhObject) table = table_new("nfdot");
    guint64 storage[6];
    const MhValue values[4][5] = {
        { VALUE("-9223372036854775808"), mh_value_of_double(FLT_MAX, &storage[0]),
          mh_value_of_double(-DBL_MAX, &storage[1]), VALUE("18446744073709551615"), VALUE("-838:59:59.000001") },
        { VALUE("0.000"), mh_value_of_double(-0.0, &storage[2]), mh_value_of_double(-0.0, &storage[3]), VALUE("0"),
          VALUE("0000-00-00 00:00:00") },
        { VALUE("00042"), mh_value_of_double(0.1F, &storage[4]), mh_value_of_double(DBL_TRUE_MIN, &storage[5]),
          VALUE("1"), VALUE("9999-12-31") },
        { NULL_VALUE, NULL_VALUE, NULL_VALUE, NULL_VALUE, NULL_VALUE },
    };
    check_round_trip(table, (const MhValue *)values, 4, 1);
}

static void
test_empty_shapes(void)
{
    g_autoptr(MhObject) no_columns = table_new("");
    g_autoptr(MhObject) one_column = table_new("u");
    check_round_trip(no_columns, &NULL_VALUE, 3, 1);
    check_round_trip(one_column, &NULL_VALUE, 0, 1);
}

static void
test_names_may_hold_line_ends(void)
{
    g_autoptr(MhObject) table = mh_object_new(MH_OBJECT_TABLE, "db", "a\n\nSET `b");
    g_ptr_array_add(table->columns, mh_column_new(") VALUES\n(1);\n", "int", MH_ENCODING_NUMBER, NULL));
    table->row_start = g_strdup("row_start");
    table->row_end = g_strdup("row_end");
    check_round_trip(table, (MhValue[]){ VALUE("1"), VALUE("2") }, 2, 1);
}

static void
test_rows_may_outgrow_the_window(void)
{
    g_autoptr(MhObject) table = table_new("ub");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) noise = random_bytes(random, 300000);
    g_autofree char *backslashes = g_strnfill(300000, '\\');
    const MhValue large[] = { { backslashes, 300000 }, { noise->str, noise->len } };
    check_round_trip(table, (MhValue[]){ VALUE("a"), VALUE("b"), large[0], large[1], VALUE("c"), NULL_VALUE }, 3, 4099);
}

static void
test_statements_are_bounded(void)
{
    g_autoptr(MhObject) table = table_new("u");
    g_autofree char *filler = g_strnfill(5000, 'x');
    MhValue values[250];
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = (MhValue){ filler, 5000 - i };
    g_autoptr(GString) sql = encode(table, MH_FORMAT_SQL, values, G_N_ELEMENTS(values));
    g_auto(GStrv) statements = g_strsplit(sql->str, HEAD, -1);
    g_assert_cmpuint(g_strv_length(statements), ==, 3);
    g_assert_cmpuint(strlen(statements[1]), <=, 1000 * 1000);
    check_round_trip(table, values, G_N_ELEMENTS(values), G_MAXSIZE);
}

static void
test_dialect_shapes_the_statements(void)
{
    g_autoptr(MhObject) table = table_new("b");
    g_autoptr(GString) text = g_string_new(NULL);
    MhTextDialect dialect = *mh_row_format(MH_FORMAT_SQL)->dialect;
    dialect.preamble = "";
    dialect.is_for_utf8mb4 = FALSE;
    dialect.has_hex_blobs = TRUE;
    dialect.duplicates = MH_DUPLICATES_REPLACE;
    dialect.has_leading_commas = TRUE;
    dialect.row_end = ")\n";
    dialect.append_row = NULL;
    dialect.statement_size = 45;
    g_autoptr(MhRowWriter) writer = mh_text_writer_new(table, &dialect, mh_memory_sink_new(text));
    const MhValue rows[] = { VALUE("a"), VALUE(""), VALUE("c") };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_true(writer->add(writer, &rows[i], NULL));
    g_assert_true(writer->finish(writer, NULL));
    g_assert_cmpstr(text->str, ==,
                    "REPLACE INTO `t` (`a`) VALUES(0x61)\n,('')\n;\nREPLACE INTO `t` (`a`) VALUES(0x63)\n;\n");
    g_assert_cmpuint(writer->bytes, ==, text->len);
}

static void
assert_damaged(MhFormat format, const char *kinds, MhValue text, const char *pattern)
{
    g_autoptr(MhObject) table = table_new(kinds);
    g_autoptr(MhRowReader) reader =
        mh_row_format(format)->new_reader(table, mh_memory_source_new(text.data, text.length), 9);
    g_autoptr(GError) error = NULL;
    const MhValue *row = NULL;
    while (mh_row_reader_next(reader, &row, &error))
        if (row == NULL)
            g_error("this was taken for %s: %s", mh_format_names[format], text.data);
    assert_failure(&error, MH_ERROR_DAMAGED, pattern);
}

static void
test_malformed_text_is_damage(void)
{
    const struct {
        MhFormat format;
        const char *kinds;
        MhValue text;
    } cases[] = {
        { MH_FORMAT_TSV, "u", VALUE("a") },
        { MH_FORMAT_TSV, "u", VALUE("a\tb\n") },
        { MH_FORMAT_TSV, "uu", VALUE("a\n") },
        { MH_FORMAT_TSV, "", VALUE("a\n") },
        { MH_FORMAT_TSV, "u", VALUE("a\\\n") },
        { MH_FORMAT_TSV, "u", VALUE("\\q\n") },
        { MH_FORMAT_TSV, "u", VALUE("\\Nx\n") },
        { MH_FORMAT_TSV, "n", VALUE("\n") },
        { MH_FORMAT_TSV, "n", VALUE("-\n") },
        { MH_FORMAT_TSV, "n", VALUE("1-1\n") },
        { MH_FORMAT_TSV, "n", VALUE("1\0\n") },
        { MH_FORMAT_TSV, "n", VALUE("1);DO(1\n") },
        { MH_FORMAT_TSV, "t", VALUE("2024\\t01\n") },
        { MH_FORMAT_TSV, "d", VALUE("nan\n") },
        { MH_FORMAT_TSV, "d", VALUE("1e\n") },
        { MH_FORMAT_TSV, "d", VALUE("1e999\n") },
        { MH_FORMAT_TSV, "f", VALUE("1e39\n") },
        { MH_FORMAT_TSV, "d", VALUE("0." ZEROS ZEROS ZEROS ZEROS "1\n") },
        { MH_FORMAT_CSV, "u", VALUE("\"a\"") },
        { MH_FORMAT_CSV, "u", VALUE("\"a\n") },
        { MH_FORMAT_CSV, "u", VALUE("\"a\"b\n") },
        { MH_FORMAT_CSV, "u", VALUE("NULLx\n") },
        { MH_FORMAT_CSV, "u", VALUE("\"a\",\n") },
        { MH_FORMAT_CSV, "n", VALUE("\"1\n2\"\n") },
        { MH_FORMAT_CSV, "u", VALUE("a\"b\n") },
        { MH_FORMAT_CSV, "", VALUE("\"\"\n") },
        { MH_FORMAT_CSV, "", VALUE(",\n") },
        { MH_FORMAT_SQL, "n", VALUE("(1);\n") },
        /* These would do in another program's file. */
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(1) ;\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "\n(1);\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "(null);\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "('a''b');\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "('\\t');\n") },
        { MH_FORMAT_SQL, "b", VALUE(HEAD "(0x00);\n") },
        { MH_FORMAT_SQL, "n", VALUE("INSERT INTO `other` (`a`) VALUES\n(1);\n") },
        { MH_FORMAT_SQL, "n", VALUE("INSERT INTO `t` (`a`) VALUES\0 (0),\n(1);\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD) },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(1),\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(1)\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(1),(2);\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(1);\nDO 1;\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "('a);\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "('a\\);\n") },
        { MH_FORMAT_SQL, "b", VALUE(HEAD "(X'0');\n") },
        { MH_FORMAT_SQL, "b", VALUE(HEAD "(X'zz');\n") },
        /* The stock client would make something else of these than the text that they consist of. */
        { MH_FORMAT_SQL, "u", VALUE(HEAD "(USER());\n") },
        { MH_FORMAT_SQL, "u", VALUE(HEAD "(_latin1);\n") },
        { MH_FORMAT_SQL, "l", VALUE(HEAD "(_utf16 X'0041');\n") },
        { MH_FORMAT_SQL, "n", VALUE(HEAD "(X'31');\n") },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_damaged(cases[i].format, cases[i].kinds, cases[i].text, "*");
    assert_damaged(MH_FORMAT_TSV, "n", VALUE("1\n2\nx\n"), "row 3 is not well-formed tsv");
}

static void
test_endless_row_is_refused(void)
{
    g_autofree char *text = g_strnfill(500000, 'x');
    for (MhFormat format = 0; format < MH_FORMAT_PARQUET; format++)
        assert_damaged(format, "u", (MhValue){ text, 500000 }, "*longer than the limit*");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rows/text-is-what-other-tools-read", test_text_is_as_documented);
    g_test_add_func("/rows/null-empty-and-their-lookalikes-stay-apart", test_lookalikes_stay_apart);
    g_test_add_func("/rows/all-bytes-survive", test_all_bytes_survive);
    g_test_add_func("/rows/numbers-and-times-survive", test_numbers_and_times_survive);
    g_test_add_func("/rows/there-may-be-no-columns-or-no-rows", test_empty_shapes);
    g_test_add_func("/rows/names-may-hold-line-ends", test_names_may_hold_line_ends);
    g_test_add_func("/rows/a-row-may-outgrow-the-window", test_rows_may_outgrow_the_window);
    g_test_add_func("/rows/statements-are-bounded", test_statements_are_bounded);
    g_test_add_func("/rows/a-dialect-shapes-the-statements", test_dialect_shapes_the_statements);
    g_test_add_func("/rows/malformed-text-is-damage", test_malformed_text_is_damage);
    g_test_add_func("/rows/an-endless-row-is-refused", test_endless_row_is_refused);
    return g_test_run();
}
