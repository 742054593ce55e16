/* That other programs read the same values is tested in tests/integration/storage/test_parquet.py. */
#include "myhaul/base/bytes.h"
#include "parquet_rows.h"
#include "rows/parquet/bounds.h"
#include "rows/parquet/row_group.h"

/* What a query sees, and whether the companion has the bytes. */
typedef enum {
    FITS,
    RESPELLED,
    HIDDEN
} Fate;

static void
check_fate(char kind, MhValue value, Fate fate)
{
    const char kinds[] = { kind, '\0' };
    g_autoptr(MhObject) table = typed_table_new(kinds);
    check_parquet_round_trip(table, MH_COMPRESSION_NONE, &value, 1);

    MhParquetSchema *schema = mh_parquet_schema_new(table);
    MhRowGroup *group = mh_row_group_new(schema, 1);
    mh_row_group_add(group, &value);
    if (group->columns[0].count != (fate != HIDDEN) || group->columns[1].count != (fate != FITS))
        g_error("'%.*s' in a column %c has not the fate %d", (int)value.length, value.data, kind, fate);
    mh_row_group_free(group);
    mh_parquet_schema_free(schema);
}

static void
test_each_value_finds_its_place(void)
{
    /* For each Fate, the values with '|' between them. */
    static const struct {
        char kind;
        const char *values[3];
    } cases[] = {
        { 't', { "0|-128|127", "007|-0|-01|1.0|1.", "128|-129|1.5|." } },
        { 'T', { "255", "000", "256|-1" } },
        { 'i', { "-2147483648|2147483647|12345678|123456789", "0000000042", "2147483648|-2147483649" } },
        { 'I', { "4294967295", "", "4294967296" } },
        { 'q', { "-9223372036854775808|9223372036854775807", "", "9223372036854775808|-9223372036854775809" } },
        { 'Q',
          { "18446744073709551615", "00000000000000000000001",
            "18446744073709551616|99999999999999999999|100000000000000000000|-1" } },
        { 'y', { "0000|1901|2155", "1999.0", "99|12345|-999" } },
        { 'm', { "0.00|-0.01|9999999.99|-9999999.99", "0000012.50|-0.00|1|1.5|1.500", "10000000.00|1.001|1.2.34" } },
        { 'M', { "9999999999999.99999", "", "10000000000000.00000|184467440737095.51617|1844674407370955161.70000" } },
        { 'n', { "0.999999999999999999|-0.000000000000000001", "0", "1.000000000000000000|19.000000000000000000" } },
        { 'N', { "18446744073709551615|-9223372036854775808|0", "-0|01", "100000000000000000000" } },
        { 'w',
          { "9999999999999999999999999999.9999999999|-9999999999999999999999999999.9999999999|-0.0000000001",
            "-0.0000000000|01.5", "10000000000000000000000000000.0000000000" } },
        { 'W', { "-0.99999999999999999999999999999999999999|0.00000000000000000000000000000000000000", "0.5", "1" } },
        { 'x', { "0012.50|-1", "", "" } },
        { 'd',
          { "0001-01-01|9999-12-31|2000-02-29|1969-12-31", "",
            "0000-00-00|0000-03-01|2024-00-10|2024-10-00|2024-13-01|1900-02-29|2023-04-31|2024:01:02|2024-1-2|"
            ":024-01-02|2024-01-02 00:00:00" } },
        { 'a',
          { "0001-01-01 00:00:00|9999-12-31 23:59:59|1969-12-31 23:59:59", "2024-01-02 03:04:05.000",
            "0000-00-00 00:00:00|2024-01-02 24:00:00|2024-01-02 00:60:00|2024-01-02 00:00:60|2024-01-02 03:04:05.1|"
            "2024-01-02-03:04:05|2024-01-02" } },
        { 'A', { "0001-01-01 00:00:00.000001|9999-12-31 23:59:59.999999", "2024-01-02 03:04:05", "" } },
        { 'b',
          { "1969-12-31 23:59:59.99", "2024-01-02 03:04:05.1", "2024-01-02 03:04:05.001|2024-01-02 03:04:05:01" } },
        { 'c', { "00:00:00|-838:59:59|838:59:59|100:00:00|-00:00:01", "-00:00:00", "099:00:00|1000:00:00|1:02:03|-" } },
        { 'C', { "-00:00:00.0001|838:59:59.9999", "01:02:03", "01:02:03.00001" } },
        { 'e', { "0|65535", "", "65536" } },
        { 'u', { "a|\xf0\x9f\x98\x80 and more", "", "\xff|\xed\xa0\x80|longer than a word\xc3|\xc0\x80|abc\x80" } },
        { 's', { "\xff", "", "" } },
        { 'j', { "[1.5]", "[\t\t1.50]", "\"\xed\xa0\x80\"|\t\"\xff\"" } },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (Fate fate = FITS; fate <= HIDDEN; fate++) {
            g_auto(GStrv) values = g_strsplit(cases[i].values[fate], "|", 0);
            for (char **value = values; *value != NULL; value++)
                check_fate(cases[i].kind, (MhValue){ *value, strlen(*value) }, fate);
        }
    }
    guint64 storage = 0;
    check_fate('f', mh_value_of_double(-0.0, &storage), FITS);
    check_fate('F', mh_value_of_double(-0.0, &storage), FITS);
    check_fate('f', mh_value_of_double(0.1, &storage), HIDDEN);
    check_fate('f', mh_value_of_double(1e300, &storage), HIDDEN);
    check_fate('u', VALUE(""), FITS);
    check_fate('u', VALUE("\xc3\xa9\0"), FITS);
    char all[256];
    for (gsize i = 0; i < sizeof all; i++)
        all[i] = (char)i;
    check_fate('l', (MhValue){ all, sizeof all }, FITS);
}

static void
test_days_are_those_of_the_calendar(void)
{
    g_autoptr(MhObject) table = typed_table_new("d");
    MhParquetSchema *schema = mh_parquet_schema_new(table);
    MhRowGroup *group = mh_row_group_new(schema, 1);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(MhValue));
    for (guint day = 1; day <= MH_DAYS_BEFORE_1970 + MH_LAST_DAY + 1; day += day < 1500 ? 1 : 29) {
        GDate date = { 0 };
        g_date_set_julian(&date, day);
        char text[32];
        int length = g_snprintf(text, sizeof text, "%04d-%02d-%02d", g_date_get_year(&date), g_date_get_month(&date),
                                g_date_get_day(&date));
        const MhValue value = { g_string_chunk_insert(texts, text), (gsize)length };
        mh_row_group_add(group, &value);
        g_assert_cmpuint(group->columns[0].count, ==, 1);
        g_assert_cmpint((gint64)group->columns[0].numbers[0], ==, (gint64)day - 1 - MH_DAYS_BEFORE_1970);
        mh_row_group_empty(group);
        g_array_append_val(values, value);
    }
    check_parquet_round_trip(table, MH_COMPRESSION_ZSTD, (MhValue *)values->data, values->len);
    mh_row_group_free(group);
    mh_parquet_schema_free(schema);
}

static MhValue
random_value(GRand *random, GStringChunk *texts, char kind, guint bits)
{
    guint64 number = ((guint64)g_rand_int(random) << 32 | g_rand_int(random)) >> (64 - bits);
    char text[64];
    int length = 0;
    if (kind == 'F' || kind == 'f') {
        guint64 storage = 0;
        length = sizeof storage;
        memcpy(text, mh_value_of_double((float)number, &storage).data, sizeof storage);
    } else if (kind == 'q' || kind == 'i') {
        length = g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, kind == 'i' ? (gint32)number : (gint64)number);
    } else if (kind == 'l' || kind == 'u') {
        length = g_snprintf(text, sizeof text, "\xc3\xa9%0*" G_GINT64_MODIFIER "x", (int)(number % 23), number);
    } else {
        length = g_snprintf(text, sizeof text, "%" G_GUINT64_FORMAT, kind == 'I' ? (guint32)number : number);
    }
    return (MhValue){ g_string_chunk_insert_len(texts, text, length), (gsize)length };
}

/* Few bits make dictionaries, and many make deltas that wrap around. */
static void
test_every_encoding_and_width_survives(void)
{
    static const char kinds[] = "iIqQNxfFul";
    static const guint lengths[] = { 2, 31, 32, 33, 34, 128, 129, 130, 257, 1100 };
    g_autoptr(MhObject) table = typed_table_new(kinds);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint bits = 1; bits <= 64; bits++) {
        gsize rows = lengths[bits * 7 % G_N_ELEMENTS(lengths)] + (bits < 10 ? 3000 : 0);
        g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
        g_autofree MhValue *values = g_new0(MhValue, rows * strlen(kinds));
        for (gsize i = 0; i < rows * strlen(kinds); i++)
            if (g_rand_int_range(random, 0, 4) >= (int)(bits % 3))
                values[i] = random_value(random, texts, kinds[i % strlen(kinds)], bits);
        g_autoptr(GString) file = parquet_round_trip(table, bits / 3 % MH_COMPRESSIONS, values, rows);
        g_autoptr(GString) again = parquet_round_trip(table, bits / 3 % MH_COMPRESSIONS, values, rows);
        assert_same_bytes(again, file);
    }
}

static void
test_any_shape_survives(void)
{
    g_autofree MhValue *values = g_new0(MhValue, 4096 * 300);
    g_autoptr(MhObject) bare = typed_table_new("");
    check_parquet_round_trip(bare, MH_COMPRESSION_ZSTD, values, 70000);
    g_autoptr(MhObject) pair = typed_table_new("lj");
    check_parquet_round_trip(pair, MH_COMPRESSION_GZIP, values, 0);

    /* The two grow most on their way into a row group. */
    g_autofree char *euros = g_strnfill(MH_PARQUET_GROUP_SIZE, '\x80');
    g_autofree char *tabs = g_strnfill(MH_PARQUET_GROUP_SIZE, '\t');
    const MhValue huge[] = { { euros, MH_PARQUET_GROUP_SIZE - 9 }, VALUE("1"), { euros, MH_PARQUET_GROUP_SIZE },
                             { tabs, MH_PARQUET_GROUP_SIZE },      VALUE("a"), NULL_VALUE };
    check_parquet_round_trip(pair, MH_COMPRESSION_ZSTD, huge, 3);

    g_autofree char *kinds = g_strnfill(4096, 'w');
    g_autoptr(MhObject) wide = typed_table_new(kinds);
    for (gsize i = 0; i < (gsize)4096 * 300; i += 7)
        values[i] = VALUE("1");
    check_parquet_round_trip(wide, MH_COMPRESSION_NONE, values, 300);
}

static void
test_names_differ_in_more_than_case(void)
{
    static const char *const names[][2] = {
        { "Maße", "Maße" },       { "MASSE", "MASSE_3" },
        { "masse_2", "masse_2" }, { "_MYHAUL_exact", "_MYHAUL_exact" },
        { "a.b c", "a.b c" },     { NULL, "_myhaul_exact_6" },
    };
    g_autoptr(MhObject) table = typed_table_new("");
    for (gsize i = 0; names[i][0] != NULL; i++)
        g_ptr_array_add(table->columns, mh_column_new(names[i][0], "int", MH_ENCODING_NUMBER, NULL));
    MhParquetSchema *schema = mh_parquet_schema_new(table);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpstr(schema->fields[i].name, ==, names[i][1]);
    mh_parquet_schema_free(schema);
}

static GString *
repeated(const char *start, const char *piece, guint count, const char *end)
{
    GString *text = g_string_new(start);
    for (guint i = 0; i < count; i++)
        g_string_append(text, piece);
    return g_string_append(text, end);
}

static void
test_long_bounds_still_enclose(void)
{
    /* The value is `start` and many of `piece`. Its upper bound is `start`, `kept` of them, and `end`. */
    static const struct {
        MhParquetKind kind;
        guint kept;
        const char *start;
        const char *piece;
        const char *end;
    } cases[] = {
        { MH_PARQUET_TEXT, 63, "", "a", "b" },
        { MH_PARQUET_TEXT, 63, "", "\x7f", "\xc2\x80" },
        { MH_PARQUET_TEXT, 30, "a", "\xc3\xbf", "\xc4\x80" },
        { MH_PARQUET_TEXT, 0, "a", "\xed\x9f\xbf", NULL },
        { MH_PARQUET_TEXT, 0, "a", "\xf4\x8f\xbf\xbf", NULL },
        { MH_PARQUET_TEXT, 0, "", "\xf4\x8f\xbf\xbf", NULL },
        { MH_PARQUET_BYTES, 63, "", "\x80", "\x81" },
        { MH_PARQUET_BYTES, 0, "a", "\xff", NULL },
        { MH_PARQUET_BYTES, 0, "", "\xff", NULL },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = repeated(cases[i].start, cases[i].piece, 100, "");
        const MhValue value = { text->str, text->len };
        MhParquetBounds bounds = mh_bounds_of_strings(&(MhParquetField){ .kind = cases[i].kind }, &value, 1);
        g_assert_false(bounds.least.is_exact || bounds.greatest.is_exact);
        g_assert_cmpuint(bounds.least.length, >, MH_LONGEST_BOUND - 4);
        g_assert_cmpint(memcmp(bounds.least.bytes, text->str, bounds.least.length), ==, 0);
        g_assert_true(cases[i].kind == MH_PARQUET_BYTES || mh_is_utf8(bounds.least.bytes, bounds.least.length));

        /* Where no piece can be raised, the start is. */
        g_autoptr(GString) expected = cases[i].end != NULL
                                          ? repeated(cases[i].start, cases[i].piece, cases[i].kept, cases[i].end)
                                          : g_string_new(*cases[i].start != '\0' ? "b" : "");
        g_assert_cmpint(bounds.greatest.is_known, ==, expected->len > 0);
        g_assert_cmpmem(bounds.greatest.bytes, bounds.greatest.length, expected->str, expected->len);
    }
}

/* Returns how many rows came before the failure. */
static guint
assert_damaged(const MhObject *table, MhCompression compression, MhValue file, guint64 largest_row, guint64 bytes,
               const char *pattern)
{
    g_autoptr(MhRowReader) reader =
        mh_parquet_reader_new(table, compression, mh_memory_source_new(file.data, file.length), largest_row, bytes);
    GError *error = NULL;
    guint rows = 0;
    for (const MhValue *row = NULL; mh_row_reader_next(reader, &row, &error) && row != NULL;)
        rows++;
    assert_failure(&error, MH_ERROR_DAMAGED, pattern);
    return rows;
}

static void
test_damage_is_refused(void)
{
    g_autoptr(MhObject) table = typed_table_new("ixu");
    const MhValue row[] = { VALUE("0777"), VALUE("5555"), VALUE("text") };
    const guint64 size = 12;
    for (MhCompression compression = 0; compression < MH_COMPRESSIONS; compression++) {
        g_autoptr(GString) file = parquet_round_trip(table, compression, row, 1);
        const MhValue whole = { file->str, file->len };
        for (gsize length = 0; length < file->len; length++)
            assert_damaged(table, compression, (MhValue){ file->str, length }, size, size + 3, "*");
        assert_damaged(table, compression, whole, size - 1, size + 3, "*longer than was recorded");
        assert_damaged(table, compression, whole, size, size + 2, "*longer than was recorded");
        assert_damaged(table, compression, whole, size, size + 4, "*shorter than was recorded");
        assert_damaged(table, (compression + 1) % MH_COMPRESSIONS, whole, size, size + 3, "*");
        g_autoptr(MhObject) other = typed_table_new("Ixu");
        assert_damaged(other, compression, whole, size, size + 3, "its footer does not fit*");
    }

    static const char *const edits[][2] = {
        { "1:4:0777;", "1:4:0'77;" }, { "1:4:0777;", "4:4:0777;" }, { "1:4:0777;", "0:4:0777;" },
        { "1:4:0777;", "1:5:0777;" }, { "1:4:0777;", "1:3:0777;" }, { "5555", "5);5" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(GString) file = parquet_round_trip(table, MH_COMPRESSION_NONE, row, 1);
        char *place = memmem(file->str, file->len, edits[i][0], strlen(edits[i][0]));
        g_assert_nonnull(place);
        mh_copy_short(place, edits[i][1], strlen(edits[i][1]));
        const MhValue whole = { file->str, file->len };
        g_assert_cmpuint(assert_damaged(table, MH_COMPRESSION_NONE, whole, size, size + 3, "*not well-formed*"), ==, 0);
    }

    /* A page that claims 2 GB, of a chunk whose rows are small. */
    assert_damaged(table, MH_COMPRESSION_ZSTD,
                   VALUE("PAR1\x15\0\x15\xfe\xff\xff\xff\x0f\x15\x02\x2c\x15\x02\x15\x0a\x15\x06\x15\x06\0\0x"), size,
                   (guint64)1 << 33, "row group 1 is not well-formed*");
}

static void
test_numbers_out_of_range_are_refused(void)
{
    /* Each is written as the first kind, and read as the second. */
    static const char *const cases[][2] = {
        { "it", "128" }, { "iT", "-1" }, { "id", "2932897" }, { "iy", "10000" }, { "qc", "3600000000000" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char kind[] = { cases[i][0][0], '\0' };
        g_autoptr(MhObject) written = typed_table_new(kind);
        g_autoptr(MhObject) read = typed_table_new(cases[i][0] + 1);
        const MhValue value = { cases[i][1], strlen(cases[i][1]) };
        g_autoptr(GString) file = parquet_round_trip(written, MH_COMPRESSION_NONE, &value, 1);
        assert_damaged(read, MH_COMPRESSION_NONE, (MhValue){ file->str, file->len }, 99, 99, "*not well-formed*");
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parquet/each-value-finds-its-place", test_each_value_finds_its_place);
    g_test_add_func("/parquet/days-are-those-of-the-calendar", test_days_are_those_of_the_calendar);
    g_test_add_func("/parquet/every-encoding-and-width-survives", test_every_encoding_and_width_survives);
    g_test_add_func("/parquet/any-shape-survives", test_any_shape_survives);
    g_test_add_func("/parquet/names-differ-in-more-than-case", test_names_differ_in_more_than_case);
    g_test_add_func("/parquet/long-bounds-still-enclose", test_long_bounds_still_enclose);
    g_test_add_func("/parquet/damage-is-refused", test_damage_is_refused);
    g_test_add_func("/parquet/numbers-out-of-range-are-refused", test_numbers_out_of_range_are_refused);
    return g_test_run();
}
