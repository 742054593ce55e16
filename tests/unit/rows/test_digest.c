#include <xxhash.h>

#include "myhaul/rows/checksum.h"
#include "support.h"

static MhChecksum
checksum_of(const MhValue *row, guint count)
{
    MhChecksum checksum = { 0 };
    g_autoptr(GString) scratch = g_string_new(NULL);
    mh_checksum_add(&checksum, row, count, scratch);
    return checksum;
}

static void
assert_digest(MhChecksum checksum, const char *expected)
{
    g_autofree char *hex = g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", checksum.digest.high,
                                           checksum.digest.low);
    g_assert_cmpstr(hex, ==, expected);
}

/* Computed in Python, from the definition. Stored dumps hold such values, so they can never change. */
static void
test_known_values(void)
{
    g_autofree char *large = g_malloc(100000);
    for (gsize i = 0; i < 100000; i++)
        large[i] = (char)(i % 251);
    guint64 storage = 0;
    const struct {
        MhValue row[3];
        guint count;
        const char *digest;
    } cases[] = {
        { { NULL_VALUE }, 0, "99aa06d3014798d86001c324468d497f" },
        { { NULL_VALUE }, 1, "a03472865ceee4a8780952daaa607a20" },
        { { VALUE("") }, 1, "2a33816ed7e0c373dbe563c737220b65" },
        { { VALUE("1"), VALUE("abc"), NULL_VALUE }, 3, "7287d911756600bdd77bd20f9fcb8660" },
        { { mh_value_of_double(0.1, &storage) }, 1, "62298ad73a602d5aa98a46252bb24f60" },
        { { { large, 100000 }, NULL_VALUE, VALUE("") }, 3, "3dcb1988dbe585e8044e16a1742bd17d" },
    };
    MhChecksum sum = { 0 };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        MhChecksum one = checksum_of(cases[i].row, cases[i].count);
        assert_digest(one, cases[i].digest);
        mh_checksum_merge(&sum, &one);
    }
    assert_digest(sum, "768e7839c1c2f4f53944a89c67b97641");
    g_assert_cmpuint(sum.rows, ==, G_N_ELEMENTS(cases));
    g_assert_cmpuint(sum.largest_row, ==, 100000);
}

static void
test_order_does_not_matter(void)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    MhChecksum forward = { 0 };
    MhChecksum parts[3] = { { 0 } };
    for (guint i = 0; i < 1000; i++) {
        guint mirrored = 999 - i;
        mh_checksum_add(&forward, &(MhValue){ (const char *)&i, sizeof i }, 1, scratch);
        mh_checksum_add(&parts[i % 3], &(MhValue){ (const char *)&mirrored, sizeof mirrored }, 1, scratch);
    }
    mh_checksum_merge(&parts[2], &parts[0]);
    g_assert_false(mh_checksum_equal(&forward, &parts[2]));
    mh_checksum_merge(&parts[2], &parts[1]);
    g_assert_true(mh_checksum_equal(&forward, &parts[2]));
}

static void
test_different_rows_differ(void)
{
    const MhValue rows[][2] = {
        { NULL_VALUE, NULL_VALUE }, { VALUE(""), NULL_VALUE },  { NULL_VALUE, VALUE("") },
        { VALUE(""), VALUE("") },   { VALUE("ab"), VALUE("") }, { VALUE("a"), VALUE("b") },
        { VALUE("b"), VALUE("a") }, { VALUE("a"), VALUE("c") }, { VALUE("\0"), VALUE("") },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (gsize k = 0; k < G_N_ELEMENTS(rows); k++) {
            MhChecksum left = checksum_of(rows[i], 2);
            MhChecksum right = checksum_of(rows[k], 2);
            g_assert_cmpint(mh_checksum_equal(&left, &right), ==, i == k);
        }
    }
}

/* Rows above 64 KiB are hashed in place, and smaller ones in a copy. */
static void
test_size_does_not_change_the_method(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint32 length = 65530; length < 65540; length++) {
        g_autoptr(GString) value = random_bytes(random, length);
        guint32 prefix = GUINT32_TO_LE(length);
        g_autoptr(GString) framed = g_string_new_len("\xff\xff\xff\xff", 4);
        g_string_append_len(framed, (const char *)&prefix, sizeof prefix);
        g_string_append_len(framed, value->str, length);
        g_string_append_len(framed, "\0\0\0\0", 4);
        XXH128_hash_t expected = XXH3_128bits(framed->str, framed->len);

        MhChecksum checksum = checksum_of((MhValue[]){ NULL_VALUE, { value->str, length }, VALUE("") }, 3);
        g_assert_cmphex(checksum.digest.high, ==, expected.high64);
        g_assert_cmphex(checksum.digest.low, ==, expected.low64);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/digest/known-values-never-change", test_known_values);
    g_test_add_func("/digest/order-and-chunking-do-not-matter", test_order_does_not_matter);
    g_test_add_func("/digest/null-empty-and-moved-boundaries-differ", test_different_rows_differ);
    g_test_add_func("/digest/copied-and-in-place-rows-agree", test_size_does_not_change_the_method);
    return g_test_run();
}
