/* Input: a line that is read as a compressed file, in hex if it is hex; then text that is compressed here and
 * damaged, since mutations alone seldom keep a checksum right. */
#include "fuzz.h"
#include "myhaul/base/bytes.h"
#include "myhaul/io/compress.h"

#define LARGEST_OUTPUT ((guint64)1 << 20)

static GString *
unpack(const GString *packed, gsize step, MhCompression compression)
{
    g_autoptr(MhSource) source =
        mh_decompress_source_new(trickle_source_new(packed->str, packed->len, step), compression);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gboolean read = mh_source_drain(source, plain, LARGEST_OUTPUT, NULL, &error);
    assert_outcome(read, error, MH_ERROR_DAMAGED);
    return read ? g_steal_pointer(&plain) : NULL;
}

static void
check_foreign(const GString *packed, MhCompression compression)
{
    g_autoptr(GString) whole = unpack(packed, G_MAXSIZE, compression);
    g_autoptr(GString) piecewise = unpack(packed, 3, compression);
    if (whole != NULL && piecewise != NULL)
        assert_same_bytes(piecewise, whole);
}

static void
check_own(const GString *plain, MhCompression compression, guint choice)
{
    g_autoptr(GString) packed = compress_bytes(plain, compression);
    g_autoptr(GString) whole = unpack(packed, 1 + choice % 64, compression);
    g_assert_true(whole != NULL && g_string_equal(whole, plain));

    gsize at = choice / 8 % packed->len;
    g_autoptr(GString) cut = g_string_new_len(packed->str, (gssize)at);
    g_assert_null(unpack(cut, G_MAXSIZE, compression));

    /* Some bits of a header mean nothing. */
    packed->str[at] = (char)(packed->str[at] ^ 1 << choice % 8);
    g_autoptr(GString) flipped = unpack(packed, G_MAXSIZE, compression);
    g_assert_true(flipped == NULL || g_string_equal(flipped, plain));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue text = { (const char *)data, size };
    g_autofree char *line = take_line(&text);
    g_autoptr(GString) foreign = mh_hex_decode(line);
    if (foreign == NULL)
        foreign = g_string_new_len((const char *)data, (gssize)size);
    g_autoptr(GString) plain = g_string_new_len(text.data, (gssize)text.length);

    for (MhCompression compression = 0; compression < MH_COMPRESSION_NONE; compression++) {
        check_foreign(foreign, compression);
        if (plain->len > 0)
            check_own(plain, compression, g_string_hash(plain));
    }
    return 0;
}
