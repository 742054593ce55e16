/* Input: bytes that are read as an age file, and that are also put into a real one. */
#include "fuzz.h"
#include "myhaul/io/age.h"

static gboolean
opens_as(const GString *sealed, const GString *expected, const MhKeys *identity)
{
    g_autoptr(MhSource) source = mh_decrypt_source_new(mh_memory_source_new(sealed->str, sealed->len), identity);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!mh_source_drain(source, plain, G_MAXUINT64, NULL, &error)) {
        g_assert_true(g_error_matches(error, MH_ERROR, MH_ERROR_DAMAGED) || error->domain == MH_WRONG_KEY_ERROR);
        return FALSE;
    }
    assert_same_bytes(plain, expected);
    return TRUE;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(MhKeys) identity = test_keys_new();
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    g_assert_false(opens_as(input, input, identity));

    g_autoptr(GString) sealed = encrypt_bytes(input);
    g_assert_true(opens_as(sealed, input, identity));
    g_string_insert_len(sealed, (gssize)(g_string_hash(input) % sealed->len), input->str, (gssize)input->len);
    g_assert_true(opens_as(sealed, input, identity) == (size == 0));
    return 0;
}
