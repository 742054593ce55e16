#include "myhaul/layout/detect.h"

#include "myhaul/io/compress.h"
#include "myhaul/io/tar.h"
#include "myhaul/layout/mydumper.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
/* After a first byte of 0x5?. pzstd begins with such a frame. */
#define ZSTD_SKIPPABLE "\x2a\x4d\x18"
#define GZIP_MAGIC "\x1f\x8b"
/* With the first byte of a page's header or of the footer, since a name in a tar archive may begin with the letters. */
#define PARQUET_START "PAR1\x15"

gboolean
mh_detect_layout(MhStorage *storage, MhLayout *layout, GError **error)
{
    for (*layout = 0; *layout < MH_LAYOUTS; ++*layout) {
        const MhLayoutOps *ops = mh_layout(*layout);
        gboolean has_marker = FALSE;
        if (ops->marker != NULL && !mh_storage_has(storage, ops->marker, &has_marker, error))
            return FALSE;
        if (has_marker) {
            storage->folder = ops->folder;
            return TRUE;
        }
    }
    g_autoptr(GPtrArray) files = storage->list(storage, error);
    if (files == NULL)
        return FALSE;
    for (*layout = 0; *layout < MH_LAYOUTS; ++*layout) {
        const MhLayoutOps *ops = mh_layout(*layout);
        for (guint i = 0; ops->owns_file != NULL && i < files->len; i++)
            if (ops->owns_file(storage, files->pdata[i]))
                return TRUE;
    }
    *layout = MH_LAYOUT_NATIVE;
    return TRUE;
}

static MhCompression
detect_compression(const char *start)
{
    if (g_str_has_prefix(start, ZSTD_MAGIC) || ((*start & 0xf0) == 0x50 && g_str_has_prefix(start + 1, ZSTD_SKIPPABLE)))
        return MH_COMPRESSION_ZSTD;
    return g_str_has_prefix(start, GZIP_MAGIC) ? MH_COMPRESSION_GZIP : MH_COMPRESSION_NONE;
}

static MhStreamKind
detect_kind(const GString *start)
{
    if (mh_is_mydumper_stream(start->str, start->len))
        return MH_STREAM_MYDUMPER;
    if (g_str_has_prefix(start->str, "\xff\xfe") || g_str_has_prefix(start->str, "\xfe\xff"))
        return MH_STREAM_UTF16;
    if (g_str_has_prefix(start->str, PARQUET_START))
        return MH_STREAM_PARQUET;
    if (mh_tar_may_begin(start->str, start->len))
        return MH_STREAM_TAR;
    return g_str_has_prefix(start->str, "{") ? MH_STREAM_JSON : MH_STREAM_SCRIPT;
}

MhSource *
mh_detect_stream(MhSource *in, MhStreamKind *kind, gboolean *is_compressed, GError **error)
{
    g_autoptr(GString) start = g_string_new(NULL);
    in = mh_source_peek(in, start, MH_TAR_BLOCK, error);
    if (in == NULL)
        return NULL;
    MhCompression compression = detect_compression(start->str);
    *is_compressed = compression != MH_COMPRESSION_NONE;
    if (*is_compressed)
        in = mh_source_peek(mh_decompress_source_new(in, compression), start, MH_TAR_BLOCK, error);
    *kind = detect_kind(start);
    return in;
}
