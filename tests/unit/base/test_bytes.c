#include "myhaul/base/bytes.h"
#include "myhaul/rows/text_writer.h"
#include "support.h"

#define ALIGNMENTS 16

/* Both buffers end where the contract says they may, so that a sanitizer sees one byte too many. */
static void
check_escaping(const char *text, gsize length, gsize offset, const MhEscapes *escapes)
{
    static const char guard = 0x55;
    g_autofree char *in = g_malloc(offset + length);
    g_autofree char *out = g_malloc(offset + 2 * length);
    char expected[512];
    memcpy(in + offset, text, length);
    memset(out, guard, offset);

    const char *expected_end = mh_escape_portable(expected, text, length, escapes);
    const char *end = mh_escape(out + offset, in + offset, length, escapes);
    g_assert_cmpmem(out + offset, end - (out + offset), expected, expected_end - expected);
    g_assert_cmpint(out[offset - 1], ==, guard);
}

static void
fill_plain(char *text, gsize length)
{
    for (gsize i = 0; i < length; i++)
        text[i] = (char)('A' + i % 26);
}

static void
test_escapes_are_the_documented_ones(void)
{
    static const char text[] = "a\\\t\n\r\0\x1a'\",\xff";
    const MhValue expected[MH_FORMAT_PARQUET] = {
        [MH_FORMAT_TSV] = VALUE("a\\\\\\t\\n\\r\\0\x1a'\",\xff"),
        [MH_FORMAT_CSV] = VALUE("a\\\t\n\r\0\x1a'\"\",\xff"),
        [MH_FORMAT_SQL] = VALUE("a\\\\\t\\n\\r\\0\\Z\\'\",\xff"),
    };
    for (int format = 0; format < MH_FORMAT_PARQUET; format++) {
        char out[2 * sizeof text];
        const char *end = mh_escape_portable(out, text, sizeof text - 1, &mh_row_format(format)->dialect->escapes);
        g_assert_cmpmem(out, end - out, expected[format].data, expected[format].length);
    }
}

static void
test_every_byte_in_every_lane(void)
{
    char text[40];
    for (int format = 0; format < MH_FORMAT_PARQUET; format++) {
        for (guint byte = 0; byte < 256; byte++) {
            for (gsize at = 0; at < sizeof text; at++) {
                fill_plain(text, sizeof text);
                text[at] = (char)byte;
                check_escaping(text, sizeof text, 1, &mh_row_format(format)->dialect->escapes);
            }
        }
    }
}

static void
test_every_length_and_alignment(void)
{
    char text[80];
    for (int format = 0; format < MH_FORMAT_PARQUET; format++) {
        const MhEscapes *escapes = &mh_row_format(format)->dialect->escapes;
        for (gsize length = 0; length < sizeof text; length++) {
            for (gsize offset = 1; offset <= ALIGNMENTS; offset++) {
                /* The last round has no special byte. */
                for (gsize at = 0; at <= length; at += offset == 1 ? 1 : MAX(length / 3, 1)) {
                    fill_plain(text, sizeof text);
                    text[at] = escapes->specials[at % MH_MOST_SPECIALS];
                    check_escaping(text, length, offset, escapes);
                }
                memset(text, escapes->specials[0], sizeof text);
                check_escaping(text, length, offset, escapes);
            }
        }
    }
}

/* One byte more than a block, so that the overlapping last block meets every pattern too. */
static void
test_every_pattern_in_a_block(void)
{
    char text[17];
    for (guint pattern = 0; pattern < 1U << sizeof text; pattern++) {
        const MhEscapes *escapes = &mh_row_format(pattern % MH_FORMAT_PARQUET)->dialect->escapes;
        fill_plain(text, sizeof text);
        for (guint i = 0; i < sizeof text; i++)
            if (pattern >> i & 1)
                text[i] = escapes->specials[i % MH_MOST_SPECIALS];
        check_escaping(text, sizeof text, 1, escapes);
    }
}

static void
test_long_mixtures(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    char text[256];
    for (guint round = 0; round < 5000; round++) {
        const MhEscapes *escapes = &mh_row_format(round % MH_FORMAT_PARQUET)->dialect->escapes;
        fill_plain(text, sizeof text);
        for (guint i = 0; i < round % 100; i++)
            text[g_rand_int(random) % sizeof text] = escapes->specials[i % MH_MOST_SPECIALS];
        check_escaping(text, g_rand_int(random) % sizeof text, 1 + round % ALIGNMENTS, escapes);
    }
}

static void
check_decimal(guint64 value)
{
    char text[21];
    *mh_decimal_write(text, value) = '\0';
    g_autofree char *expected = g_strdup_printf("%" G_GUINT64_FORMAT, value);
    g_assert_cmpstr(text, ==, expected);
}

static void
test_decimals_equal_printf(void)
{
    guint64 power = 1;
    for (int digits = 1; digits <= 20; digits++, power *= 10)
        for (guint64 step = 0; step < 3; step++)
            check_decimal(power - 1 + step);
    check_decimal(G_MAXUINT64);
}

static void
test_short_copies(void)
{
    for (gsize length = 1; length < 70; length++) {
        /* Of the exact size, so that a sanitizer sees any byte too many. */
        g_autofree char *in = g_malloc(length);
        g_autofree char *out = g_malloc0(length);
        for (gsize i = 0; i < length; i++)
            in[i] = (char)(i + 1);
        g_assert_true(mh_copy_short(out, in, length) == out + length);
        g_assert_cmpmem(out, length, in, length);
    }
}

static void
test_hex(void)
{
    g_autoptr(GString) hex = g_string_new("x");
    mh_hex_append(hex, "\0\x9a\xff", 3);
    g_assert_cmpstr(hex->str, ==, "x009aff");
    g_autoptr(GString) bytes = mh_hex_decode("009AfF");
    g_assert_cmpmem(bytes->str, bytes->len, "\0\x9a\xff", 3);
    g_assert_null(mh_hex_decode("abc"));
    g_assert_null(mh_hex_decode("g0"));
    g_assert_null(mh_hex_decode("0\xff"));
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/escape/each-format-has-its-own-escapes", test_escapes_are_the_documented_ones);
    g_test_add_func("/escape/vector-equals-portable/every-byte-in-every-lane", test_every_byte_in_every_lane);
    g_test_add_func("/escape/vector-equals-portable/every-length-and-alignment", test_every_length_and_alignment);
    g_test_add_func("/escape/vector-equals-portable/every-pattern-in-a-block", test_every_pattern_in_a_block);
    g_test_add_func("/escape/vector-equals-portable/long-mixtures", test_long_mixtures);
    g_test_add_func("/bytes/decimals-equal-printf", test_decimals_equal_printf);
    g_test_add_func("/bytes/short-copies-are-whole", test_short_copies);
    g_test_add_func("/bytes/hex-reads-back-and-refuses-other-text", test_hex);
    return g_test_run();
}
