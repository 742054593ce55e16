#include "innodb/field.h"
#include "myhaul/base/bytes.h"
#include "support.h"

/* In a block of its own, where a sanitizer sees any read beyond it. */
static gboolean
read_unsigned(const char *text, guint64 *number)
{
    g_autofree char *copy = g_memdup2(text, strlen(text));
    return mh_read_unsigned((MhValue){ copy, strlen(text) }, number);
}

static void
test_numbers_of_each_length(void)
{
    guint64 found = 0;
    for (guint round = 0; round < 2000; round++) {
        guint64 number = ((guint64)g_test_rand_int() << 32 | (guint32)g_test_rand_int()) >> round % 64;
        g_autofree char *text = g_strdup_printf("%0*" G_GUINT64_FORMAT, (int)(round % 5 * 7), number);
        g_assert_true(read_unsigned(text, &found));
        g_assert_cmpuint(found, ==, number);
    }
    g_assert_true(read_unsigned("18446744073709551615", &found));
    g_assert_false(read_unsigned("18446744073709551616", &found));
    g_assert_false(read_unsigned("1000000000000000000000000", &found));
    g_assert_false(read_unsigned("", &found));
}

static void
test_any_byte_in_any_place_is_seen(void)
{
    for (gsize length = 1; length <= 50; length++) {
        g_autofree char *text = g_malloc(length);
        for (gsize at = 0; at < length; at++) {
            for (guint byte = 0; byte <= G_MAXUINT8; byte++) {
                guint64 found = 0;
                memset(text, '0', length);
                text[at] = (char)byte;
                g_assert_cmpint(mh_is_ascii(text, length), ==, byte < 0x80);
                if (length < 20)
                    g_assert_cmpint(mh_read_unsigned((MhValue){ text, length }, &found), ==, g_ascii_isdigit(byte));
            }
        }
    }
}

/* In hex, or "" if it is refused. */
static char *
store_decimal(guint precision, guint scale, const char *text)
{
    const MhField field = { .size = mh_decimal_size(precision, scale), .precision = precision, .scale = scale };
    g_autoptr(GString) buffer = g_string_sized_new(sizeof(guint64) + field.size);
    GString *hex = g_string_new(NULL);
    MhValue value = { text, strlen(text) };
    if (mh_stored_decimal(&field, &value, buffer))
        mh_hex_append(hex, value.data, value.length);
    return g_string_free(hex, FALSE);
}

static void
append_digits(GString *text, guint count, gint32 below)
{
    for (; count > 0; count--)
        g_string_append_c(text, (char)('0' + g_test_rand_int_range(0, below)));
}

/* With more leading zeros than the column has digits, a number takes the general way. */
static void
test_short_decimals_are_stored_like_any(void)
{
    for (guint precision = 1; precision <= 21; precision++) {
        for (guint scale = 0; scale <= precision; scale++) {
            for (guint round = 0; round < 100; round++) {
                gint32 below = round % 10 < 2 ? 1 : 10;
                g_autoptr(GString) text = g_string_new(round % 2 == 0 ? "-" : "");
                append_digits(text, (guint)g_test_rand_int_range(1, (gint32)(precision - scale) + 2), below);
                append_digits(g_string_append(text, scale > 0 ? "." : ""), scale, below);
                g_autofree char *quick = store_decimal(precision, scale, text->str);
                g_string_insert(text, round % 2 == 0, "0000000000000000000000");
                g_autofree char *general = store_decimal(precision, scale, text->str);
                g_assert_cmpstr(quick, ==, general);
            }
        }
    }
    g_autofree char *known = store_decimal(14, 4, "1234567890.1234");
    g_assert_cmpstr(known, ==, "810dfb38d204d2");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stored-values/numbers-of-each-length", test_numbers_of_each_length);
    g_test_add_func("/stored-values/any-byte-in-any-place-is-seen", test_any_byte_in_any_place_is_seen);
    g_test_add_func("/stored-values/short-decimals-are-stored-like-any", test_short_decimals_are_stored_like_any);
    return g_test_run();
}
