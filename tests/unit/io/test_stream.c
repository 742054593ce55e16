#include <zstd.h>

#include "myhaul/io/compress.h"
#include "myhaul/io/hash.h"
#include "support.h"

#define ABC_SHA256 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

/* Takes over `source`. */
static GString *
read_all(MhSource *source, GError **error)
{
    g_autoptr(MhSource) owned = source;
    g_autoptr(GString) bytes = g_string_new(NULL);
    return mh_source_drain(owned, bytes, G_MAXUINT64, NULL, error) ? g_steal_pointer(&bytes) : NULL;
}

static void
assert_yields(MhSource *source, const GString *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) bytes = read_all(source, &error);
    g_assert_no_error(error);
    assert_same_bytes(bytes, expected);
}

static void
assert_damaged(MhSource *source, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(read_all(source, &error));
    assert_failure(&error, MH_ERROR_DAMAGED, pattern);
}

static MhSource *
unpack(const GString *packed, gsize step, MhCompression compression)
{
    return mh_decompress_source_new(trickle_source_new(packed->str, packed->len, step), compression);
}

static void
test_round_trip(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    /* Around the sizes of the buffers. */
    static const gsize sizes[] = { 0, 1, 1000, 131072, 262144, 262145, 524288, 524289, 700000, 2621440, 2621441 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GString) plain = random_bytes(random, sizes[i]);
        g_autoptr(GString) packed = compress_bytes(plain, compression);
        assert_yields(unpack(packed, sizes[i] <= 1000 ? 1 : G_MAXSIZE, compression), plain);

        memset(plain->str, 'x', plain->len);
        g_autoptr(GString) small = compress_bytes(plain, compression);
        g_assert_cmpuint(small->len, <, 50 + plain->len / 100);
        assert_yields(unpack(small, 1, compression), plain);
    }
}

static void
test_truncation(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    g_autoptr(GString) plain = g_string_new("one row, and one more row\n");
    g_autoptr(GString) packed = compress_bytes(plain, compression);
    while (packed->len > 0)
        assert_damaged(unpack(g_string_truncate(packed, packed->len - 1), G_MAXSIZE, compression), "*truncated*");
}

static void
test_trailing_garbage(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    g_autoptr(GString) plain = g_string_new("a row\n");
    g_autoptr(GString) packed = compress_bytes(plain, compression);
    for (int extra = 0; extra < 20; extra++) {
        g_string_append_c(packed, '\0');
        assert_damaged(unpack(packed, G_MAXSIZE, compression), "*");
        assert_damaged(unpack(packed, 1, compression), "*");
    }
    assert_damaged(unpack(plain, G_MAXSIZE, compression), "*cannot be decompressed*");
}

static void
test_changed_content(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) plain = random_bytes(random, 1000);
    g_autoptr(GString) packed = compress_bytes(plain, compression);
    packed->str[500] ^= 1;
    assert_damaged(unpack(packed, G_MAXSIZE, compression), "*cannot be decompressed*");
}

static void
test_several_frames(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    static const char *const pieces[] = { "first ", "", "second", "" };
    g_autoptr(GString) packed = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autoptr(GString) piece = g_string_new(pieces[i]);
        g_autoptr(GString) frame = compress_bytes(piece, compression);
        g_string_append_len(packed, frame->str, (gssize)frame->len);
    }
    g_autoptr(GString) plain = g_string_new("first second");
    assert_yields(unpack(packed, G_MAXSIZE, compression), plain);
    assert_yields(unpack(packed, 1, compression), plain);
}

/* The level at which zstd makes a file's second frame as it is. */
static int
level_after_trial(const GString *text)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(MhSink) sink = mh_compress_sink_new(mh_memory_sink_new(packed), MH_COMPRESSION_ZSTD);
    g_assert_true(sink->write(sink, text->str, text->len, NULL));
    g_assert_true(sink->finish(sink, NULL));
    assert_yields(unpack(packed, G_MAXSIZE, MH_COMPRESSION_ZSTD), text);

    gsize first_text = ZSTD_getFrameContentSize(packed->str, packed->len);
    gsize second_size = packed->len - ZSTD_findFrameCompressedSize(packed->str, packed->len);
    g_autofree char *frame = g_malloc(text->len);
    static const struct {
        int level;
        int shortest_match;
    } choices[] = { { 1, 0 }, { 2, 0 }, { 2, 7 } };
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        int level = choices[i].level;
        ZSTD_CCtx *context = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, choices[i].shortest_match);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        gsize size = ZSTD_compress2(context, frame, text->len, text->str + first_text, text->len - first_text);
        ZSTD_freeCCtx(context);
        if (size == second_size)
            return level;
    }
    return 0;
}

static void
test_level_follows_the_text(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) words = g_string_new(NULL);
    while (keys->len < 1000000)
        g_string_append_printf(keys, "%08x%08x\tpage_view\n", g_rand_int(random), g_rand_int(random));
    while (words->len < 1000000)
        g_string_append_printf(words, "%08x ", (guint)g_rand_int_range(random, 0, 20000) * 2654435761U);
    g_assert_cmpint(level_after_trial(keys), ==, 1);
    g_assert_cmpint(level_after_trial(words), ==, 2);
}

static void
test_huge_window(void)
{
    /* An empty frame that asks for a window of 128 MB. */
    g_autoptr(GString) frame = g_string_new_len("\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00", 9);
    assert_damaged(unpack(frame, G_MAXSIZE, MH_COMPRESSION_ZSTD), "*memory*");

    /* The same in the format of zstd 0.7, after a skippable frame. */
    g_autoptr(GString) old = g_string_new_len("\x5f\x2a\x4d\x18\0\0\0\0", 8);
    g_autoptr(GString) nothing = g_string_new(NULL);
    assert_yields(unpack(old, G_MAXSIZE, MH_COMPRESSION_ZSTD), nothing);
    g_string_append_len(old, "\x27\xb5\x2f\xfd\x00\x88\xc0\x00\x00", 9);
    assert_damaged(unpack(old, G_MAXSIZE, MH_COMPRESSION_ZSTD), "*cannot be decompressed*");
}

static void
test_hash_sink(void)
{
    g_autoptr(GString) out = g_string_new(NULL);
    MhFileSum sum;
    g_autoptr(MhSink) sink = mh_hash_sink_new(mh_memory_sink_new(out), &sum);
    g_assert_true(sink->write(sink, "a", 1, NULL) && sink->write(sink, "bc", 2, NULL) && sink->finish(sink, NULL));
    g_assert_cmpstr(out->str, ==, "abc");
    g_assert_cmpstr(sum.sha256, ==, ABC_SHA256);
    g_assert_cmpuint(sum.size, ==, 3);
}

static void
test_hash_source(void)
{
    g_autoptr(GString) abc = g_string_new("abc");
    assert_yields(mh_hash_source_new(trickle_source_new("abc", 3, 1), ABC_SHA256), abc);
    assert_damaged(mh_hash_source_new(mh_memory_source_new("abb", 3), ABC_SHA256), "*SHA-256*");
    assert_damaged(mh_hash_source_new(mh_memory_source_new("", 0), ABC_SHA256), "*SHA-256*");
}

static void
test_sized_source(void)
{
    g_autoptr(GString) abc = g_string_new("abc");
    assert_yields(mh_sized_source_new(trickle_source_new("abc", 3, 1), 3), abc);
    assert_damaged(mh_sized_source_new(trickle_source_new("abc", 3, 1), 2), "*more than the 2 bytes*");
    assert_damaged(mh_sized_source_new(trickle_source_new("abc", 3, 1), 4), "*truncated: 3 of 4 bytes");
}

/* The end of a frame is not the end of the file, whose hash is checked only there. */
static void
test_inner_checks_are_made(gconstpointer data)
{
    MhCompression compression = GPOINTER_TO_UINT(data);
    g_autoptr(GString) plain = g_string_new("a row\n");
    g_autoptr(GString) packed = compress_bytes(plain, compression);
    MhSource *file = mh_hash_source_new(mh_memory_source_new(packed->str, packed->len), ABC_SHA256);
    assert_damaged(mh_sized_source_new(mh_decompress_source_new(file, compression), plain->len), "*SHA-256*");
}

static void
test_drain_stops(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(MhSource) source = trickle_source_new("abcdef", 6, 1);
    g_assert_false(mh_source_drain(source, NULL, 2, NULL, &error));
    assert_failure(&error, MH_ERROR_DAMAGED, "*limit of 2 bytes");

    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    g_cancellable_cancel(cancellable);
    g_assert_false(mh_source_drain(source, NULL, 100, cancellable, &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
add_for_each_codec(const char *promise, GTestDataFunc test)
{
    for (guint compression = 0; compression < MH_COMPRESSION_NONE; compression++) {
        g_autofree char *path = g_strdup_printf("/stream/%s/%s", mh_compression_names[compression], promise);
        g_test_add_data_func(path, GUINT_TO_POINTER(compression), test);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_each_codec("any-size-reads-back", test_round_trip);
    add_for_each_codec("every-truncation-is-damage", test_truncation);
    add_for_each_codec("trailing-garbage-is-damage", test_trailing_garbage);
    add_for_each_codec("changed-content-is-damage", test_changed_content);
    add_for_each_codec("all-frames-are-read", test_several_frames);
    add_for_each_codec("the-layers-below-make-their-checks", test_inner_checks_are_made);
    g_test_add_func("/stream/zstd/the-quick-level-is-for-what-it-hardly-enlarges", test_level_follows_the_text);
    g_test_add_func("/stream/zstd/a-huge-window-is-refused", test_huge_window);
    g_test_add_func("/stream/a-hash-sink-sums-what-passes", test_hash_sink);
    g_test_add_func("/stream/a-hash-source-refuses-other-bytes", test_hash_source);
    g_test_add_func("/stream/a-sized-source-refuses-other-sizes", test_sized_source);
    g_test_add_func("/stream/draining-stops-at-the-limit-or-when-cancelled", test_drain_stops);
    return g_test_run();
}
