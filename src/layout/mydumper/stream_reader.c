/* Unpacks a stream. It has no end mark but `metadata`, which comes last. */
#include "myhaul/io/window.h"
#include "names.h"

#define MARK "\n-- "
#define LONGEST_HEADER 1024
#define LARGEST_METADATA ((gsize)512 * 1024 * 1024)
#define UNKNOWN_SIZE G_MAXUINT64

typedef struct {
    char name[LONGEST_HEADER];
    guint64 size; /* releases up to 0.13 give none */
    gsize length; /* of the header itself */
} Header;

/* Without a size, a file ends at the next header, which a comment in it must not pass for. */
static gboolean
is_name_in_dump(const char *name)
{
    return g_regex_match_simple(
        "^metadata(\\.header|\\.partial[.0-9]*)?$|^[^/\\s]+(\\.(sql|dat)(\\.\\w+)*|[-.]metadata|"
        "[-.]checksum)$",
        name, G_REGEX_RAW, 0);
}

static gboolean
parse_header(Header *self, const char *text, gsize length)
{
    const gsize mark = strlen(MARK);
    const char *end = length > mark && memcmp(text, MARK, mark) == 0
                          ? memchr(text + mark, '\n', MIN(length - mark, LONGEST_HEADER))
                          : NULL;
    if (end == NULL)
        return FALSE;
    *self = (Header){ .size = UNKNOWN_SIZE, .length = (gsize)(end - text) + 1 };
    memcpy(self->name, text + mark, (gsize)(end - text) - mark);
    char *space = strrchr(self->name, ' ');
    if (space != NULL && g_ascii_string_to_unsigned(space + 1, 10, 0, G_MAXINT64, &self->size, NULL))
        *space = '\0';
    return self->size != UNKNOWN_SIZE || is_name_in_dump(self->name);
}

gboolean
mh_is_mydumper_stream(const char *start, gsize length)
{
    Header header = { 0 };
    return parse_header(&header, start, length) && is_name_in_dump(header.name);
}

/* Short only at the end. */
static gboolean
fill(MhWindow *window, gsize wanted, GError **error)
{
    gssize added = 1;
    while (added > 0 && window->end - window->start < wanted)
        added = mh_window_fill(window, error);
    return added >= 0;
}

/* How many of the window's bytes are surely the file's. Sets `*is_last` if it ends with them. */
static gsize
measure_unsized(const MhWindow *window, gboolean *is_last)
{
    const char *start = window->buffer + window->start;
    gsize held = window->end - window->start;
    *is_last = held < 2 * LONGEST_HEADER;
    gsize sure = *is_last ? held : held - LONGEST_HEADER - strlen(MARK);
    Header header;
    for (const char *at = start; (at = memchr(at, '\n', sure - (gsize)(at - start))) != NULL; at++) {
        if (parse_header(&header, at, held - (gsize)(at - start)) && header.size == UNKNOWN_SIZE) {
            *is_last = TRUE;
            return (gsize)(at - start);
        }
    }
    return sure;
}

static gboolean
copy_file(MhWindow *window, guint64 size, MhSink *file, GError **error)
{
    for (gboolean is_last = size == 0; !is_last;) {
        if (!fill(window, size == UNKNOWN_SIZE ? 2 * LONGEST_HEADER : 1, error))
            return FALSE;
        gsize length =
            size == UNKNOWN_SIZE ? measure_unsized(window, &is_last) : MIN(size, window->end - window->start);
        if (size != UNKNOWN_SIZE && length == 0)
            return mh_fail(error, MH_ERROR_DAMAGED, "it is cut short");
        if (!file->write(file, window->buffer + window->start, length, error))
            return FALSE;
        window->start += length;
        size -= size != UNKNOWN_SIZE ? length : 0;
        is_last |= size == 0;
    }
    return file->finish(file, error);
}

static gboolean
unpack_file(MhWindow *window, const Header *header, MhStorage *spool, GString *metadata, GError **error)
{
    gboolean is_metadata = strcmp(header->name, MH_METADATA_FILE) == 0;
    if (strchr(header->name, '/') != NULL || !mh_storage_path_is_safe(header->name) ||
        (is_metadata && header->size != UNKNOWN_SIZE && header->size > LARGEST_METADATA))
        return mh_fail(error, MH_ERROR_DAMAGED, "it is no file of a dump");
    if (spool == NULL)
        return header->size == 0 || header->size == UNKNOWN_SIZE ||
               mh_fail(error, MH_ERROR_USAGE, "it comes with its content, and the stream was to have only names");
    g_autoptr(MhSink) file = is_metadata ? mh_memory_sink_new(metadata) : spool->create(spool, header->name, error);
    return file != NULL && copy_file(window, header->size, file, error);
}

GString *
mh_mydumper_unpack(MhSource *in, MhStorage *spool, GError **error)
{
    g_auto(MhWindow) window = { .source = in, .limit = G_MAXINT };
    Header header = { 0 };
    g_autoptr(GString) metadata = g_string_new(NULL);
    gboolean has_metadata = FALSE;
    while (fill(&window, LONGEST_HEADER + strlen(MARK), error)) {
        if (window.start == window.end && has_metadata && (spool == NULL || metadata->len > 0))
            return g_steal_pointer(&metadata);
        if (!parse_header(&header, window.buffer + window.start, window.end - window.start)) {
            mh_fail(error, MH_ERROR_DAMAGED, "the stream %s",
                    window.start < window.end ? "is cut short, or is not one of mydumper's"
                    : has_metadata            ? "has only the names of its files. Use --stream=NO_STREAM on both sides"
                                              : "is cut short: it ends before the file metadata. Did the dump fail?");
            break;
        }
        window.start += header.length;
        gboolean is_metadata = strcmp(header.name, MH_METADATA_FILE) == 0;
        if (is_metadata && has_metadata)
            mh_fail(error, MH_ERROR_DAMAGED, "it comes twice");
        if ((is_metadata && has_metadata) || !unpack_file(&window, &header, spool, metadata, error)) {
            mh_fail_while(error, "the stream, at %s", header.name);
            break;
        }
        has_metadata |= is_metadata;
    }
    return NULL;
}
