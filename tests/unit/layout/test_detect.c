#include "myhaul/io/compress.h"
#include "myhaul/layout/detect.h"
#include "support.h"

static void
test_streams_are_told_by_their_start(void)
{
    const struct {
        MhValue start;
        MhStreamKind kind;
    } cases[] = {
        { VALUE("catalog.jsonl\0\0\0"), MH_STREAM_TAR },
        { VALUE("\n-- metadata.header 12\n"), MH_STREAM_MYDUMPER },
        { VALUE("\n-- a comment\nDO 1;\n"), MH_STREAM_SCRIPT },
        { VALUE("\xff\xfe-\0-\0"), MH_STREAM_UTF16 },
        { VALUE("{\"format\": \"myhaul\"}"), MH_STREAM_JSON },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (MhCompression compression = 0; compression < MH_COMPRESSIONS; compression++) {
            g_autoptr(GString) stored = g_string_new(NULL);
            g_autoptr(MhSink) sink = mh_compress_sink_new(mh_memory_sink_new(stored), compression);
            g_assert_true(sink->write(sink, cases[i].start.data, cases[i].start.length, NULL));
            g_assert_true(sink->finish(sink, NULL));

            MhStreamKind kind = MH_STREAM_SCRIPT;
            gboolean is_compressed = FALSE;
            g_autoptr(MhSource) source =
                mh_detect_stream(mh_memory_source_new(stored->str, stored->len), &kind, &is_compressed, NULL);
            g_assert_cmpint(kind, ==, cases[i].kind);
            g_assert_cmpint(is_compressed, ==, compression != MH_COMPRESSION_NONE);
            g_autoptr(GString) text = g_string_new(NULL);
            g_assert_true(mh_source_drain(source, text, G_MAXUINT64, NULL, NULL));
            g_assert_cmpmem(text->str, text->len, cases[i].start.data, cases[i].start.length);
        }
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/detect/streams-are-told-by-their-start", test_streams_are_told_by_their_start);
    return g_test_run();
}
