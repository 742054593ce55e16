#include "myhaul/io/age.h"
#include "support.h"

#define BLOCK_SIZE ((gsize)64 * 1024)
#define SEALED_BLOCK_SIZE (BLOCK_SIZE + 16)

static GString *
decrypt(const GString *sealed, gsize step, GError **error)
{
    g_autoptr(MhKeys) identity = test_keys_new();
    g_autoptr(MhSource) source = mh_decrypt_source_new(trickle_source_new(sealed->str, sealed->len, step), identity);
    g_autoptr(GString) plain = g_string_new(NULL);
    return mh_source_drain(source, plain, G_MAXUINT64, NULL, error) ? g_steal_pointer(&plain) : NULL;
}

static void
assert_refused(const GString *sealed)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(decrypt(sealed, G_MAXSIZE, &error));
    g_assert_true(g_error_matches(error, MH_ERROR, MH_ERROR_DAMAGED) || error->domain == MH_WRONG_KEY_ERROR);
}

static void
test_round_trip(void)
{
    static const gsize sizes[] = {
        0, 1, BLOCK_SIZE - 1, BLOCK_SIZE, BLOCK_SIZE + 1, 3 * BLOCK_SIZE, 9 * BLOCK_SIZE + 5
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GString) plain = random_bytes(random, sizes[i]);
        g_autoptr(GString) sealed = encrypt_bytes(plain);
        g_autoptr(GString) again = encrypt_bytes(plain);
        g_assert_false(g_string_equal(sealed, again));
        g_autoptr(GString) whole = decrypt(sealed, G_MAXSIZE, NULL);
        g_autoptr(GString) piecewise = decrypt(sealed, 7, NULL);
        assert_same_bytes(whole, plain);
        assert_same_bytes(piecewise, plain);
    }
}

static void
test_every_byte_counts(void)
{
    g_autoptr(GString) plain = g_string_new("secret");
    g_autoptr(GString) sealed = encrypt_bytes(plain);
    for (gsize at = 0; at < sealed->len; at++) {
        g_autoptr(GString) cut = g_string_new_len(sealed->str, (gssize)at);
        assert_refused(cut);
        sealed->str[at] ^= 1;
        assert_refused(sealed);
        sealed->str[at] ^= 1;
    }
    assert_refused(g_string_append_c(sealed, 'x'));
}

static void
test_blocks_keep_their_places(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) plain = random_bytes(random, 3 * BLOCK_SIZE);
    g_autoptr(GString) sealed = encrypt_bytes(plain);
    gsize first = sealed->len - 3 * SEALED_BLOCK_SIZE;
    for (gsize block = 0; block < 3; block++) {
        g_autoptr(GString) shorter = g_string_new_len(sealed->str, (gssize)sealed->len);
        assert_refused(g_string_erase(shorter, (gssize)(first + block * SEALED_BLOCK_SIZE), SEALED_BLOCK_SIZE));
    }
    memcpy(sealed->str + first, sealed->str + first + SEALED_BLOCK_SIZE, SEALED_BLOCK_SIZE);
    assert_refused(sealed);
}

static void
test_added_stanza_breaks_the_mac(void)
{
    g_autoptr(GString) plain = g_string_new("secret");
    g_autoptr(GString) sealed = encrypt_bytes(plain);
    g_string_insert(sealed, strstr(sealed->str, "-> ") - sealed->str, "-> other\n\n");
    g_autoptr(GError) error = NULL;
    g_assert_null(decrypt(sealed, G_MAXSIZE, &error));
    assert_failure(&error, MH_ERROR_DAMAGED, "its header was altered*");
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/age/round-trip", test_round_trip);
    g_test_add_func("/age/every-byte-counts", test_every_byte_counts);
    g_test_add_func("/age/blocks-keep-their-places", test_blocks_keep_their_places);
    g_test_add_func("/age/added-stanza-breaks-the-mac", test_added_stanza_breaks_the_mac);
    return g_test_run();
}
