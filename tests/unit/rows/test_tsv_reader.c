/* The reader looks at many bytes at once, so each byte is tried in each place. */
#include "support.h"

/* Reads a row of a text of `lead` bytes, `value` and a NULL. Returns the value as it was read, or NULL for damage. */
static GString *
read_between(const MhObject *table, gsize lead, const GString *value)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%*s\t", (int)lead, "");
    g_string_append(g_string_append_len(line, value->str, (gssize)value->len), "\t\\N\n");
    g_autoptr(MhRowReader) reader = mh_tsv_format.new_reader(table, mh_memory_source_new(line->str, line->len), 999);
    const MhValue *row = NULL;
    if (!mh_row_reader_next(reader, &row, NULL))
        return NULL;
    g_assert_cmpuint(row[0].length, ==, lead);
    g_assert_null(row[2].data);
    return g_string_new_len(row[1].data, (gssize)row[1].length);
}

static void
check_alphabet(const char *kinds, const char *alphabet)
{
    g_autoptr(MhObject) table = table_new(kinds);
    static const gsize lengths[] = { 2, 3, 4, 8, 15, 16, 17, 32, 33, 40 };
    for (const gsize *length = lengths; length < lengths + G_N_ELEMENTS(lengths); length++) {
        for (gsize at = 1; at < *length; at++) {
            for (guint byte = 0; byte <= G_MAXUINT8; byte += byte < 'A' ? 1 : 9) {
                g_autoptr(GString) value = g_string_set_size(g_string_new(NULL), *length);
                memset(value->str, '7', *length);
                value->str[at] = (char)byte;
                g_autoptr(GString) found = read_between(table, byte % 70, value);
                g_assert_cmpint(found != NULL, ==, byte != 0 && strchr(alphabet, (int)byte) != NULL);
                g_assert_true(found == NULL || g_string_equal(found, value));
            }
        }
    }
}

static void
test_numbers_and_times_keep_to_their_alphabets(void)
{
    check_alphabet("unu", "0123456789.");
    check_alphabet("utu", "0123456789.-: ");
}

static void
test_an_escape_may_lie_anywhere(void)
{
    g_autoptr(MhObject) table = table_new("ubu");
    for (gsize lead = 0; lead < 140; lead++) {
        for (int before = 0; before < 70; before += 3) {
            g_autoptr(GString) value = g_string_new(NULL);
            g_autoptr(GString) expected = g_string_new(NULL);
            g_string_printf(value, "%*s\\t\\\\N", before, "");
            g_string_printf(expected, "%*s\t\\N", before, "");
            g_autoptr(GString) found = read_between(table, lead, value);
            assert_same_bytes(found, expected);
        }
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tsv-reader/numbers-and-times-keep-to-their-alphabets",
                    test_numbers_and_times_keep_to_their_alphabets);
    g_test_add_func("/tsv-reader/an-escape-may-lie-anywhere", test_an_escape_may_lie_anywhere);
    return g_test_run();
}
