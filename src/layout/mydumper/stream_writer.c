/* Sends each file whole, after a line with its name and size. So it waits in memory until it is finished. */
#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"
#include "names.h"

/* Promises more than comes. myloader takes any other end of its input for success. */
#define UNFINISHED "\n-- unfinished.dump.00000.sql 99\nTHIS STREAM IS INCOMPLETE: the dump has failed;\n"

typedef struct {
    MhStorage storage;
    MhSink *out;
    MhStorage *kept;
    gboolean names_only;
    gboolean is_between_files;
    pthread_mutex_t lock;
} Stream;

typedef struct {
    MhSink sink;
    Stream *stream;
    char *path;
    GString *content; /* empty if only its name is sent */
    MhSink *copy;     /* NULL if it is not kept */
} File;

static gboolean
send_file(Stream *self, const char *path, const GString *content, GError **error)
{
    /* myloader would take its files for rows, and has nowhere to put them. */
    if (g_str_has_prefix(path, MH_SIDECAR))
        return TRUE;
    gsize size = self->names_only ? 0 : content->len;
    g_autofree char *header = g_strdup_printf("\n-- %s %zu\n", path, size);
    MH_LOCK_SCOPE(&self->lock);
    self->is_between_files = FALSE;
    if (!self->out->write(self->out, header, strlen(header), error))
        return FALSE;
    self->is_between_files = self->out->write(self->out, content->str, size, error);
    return self->is_between_files;
}

static gboolean
file_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    const File *self = (const File *)sink;
    if (!self->stream->names_only)
        g_string_append_len(self->content, data, (gssize)length);
    return self->copy == NULL || self->copy->write(self->copy, data, length, error);
}

static gboolean
file_finish(MhSink *sink, GError **error)
{
    const File *self = (const File *)sink;
    if (self->copy != NULL && !self->copy->finish(self->copy, error))
        return FALSE;
    return send_file(self->stream, self->path, self->content, error);
}

static void
file_free(MhSink *sink)
{
    File *self = (File *)sink;
    g_clear_pointer(&self->copy, mh_sink_free);
    g_string_free(self->content, TRUE);
    g_free(self->path);
    g_free(self);
}

static MhSink *
stream_create(MhStorage *storage, const char *path, GError **error)
{
    Stream *self = (Stream *)storage;
    MhSink *copy = self->kept != NULL ? self->kept->create(self->kept, path, error) : NULL;
    if (self->kept != NULL && copy == NULL)
        return NULL;
    File *file = g_new(File, 1);
    *file = (File){ .sink = { .write = file_write, .finish = file_finish, .free = file_free },
                    .stream = self,
                    .path = g_strdup(path),
                    .content = g_string_new(NULL),
                    .copy = copy };
    return &file->sink;
}

static gboolean
stream_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    Stream *self = (Stream *)storage;
    if (self->kept != NULL && !self->kept->commit(self->kept, path, content, error))
        return FALSE;
    if (!send_file(self, path, content, error))
        return FALSE;
    self->is_between_files = strcmp(path, MH_METADATA_FILE) != 0;
    return self->is_between_files || self->out->finish(self->out, error);
}

static void
stream_free(MhStorage *storage)
{
    Stream *self = (Stream *)storage;
    if (self->is_between_files)
        self->out->write(self->out, UNFINISHED, strlen(UNFINISHED), NULL);
    mh_sink_free(self->out);
    g_clear_pointer(&self->kept, mh_storage_free);
    pthread_mutex_destroy(&self->lock);
    g_free(storage->location);
    g_free(self);
}

MhStorage *
mh_mydumper_stream_new(MhSink *out, MhStorage *kept, gboolean names_only)
{
    Stream *self = g_new(Stream, 1);
    *self = (Stream){
        .storage = { .location = g_strdup("the stream"),
                     .create = stream_create,
                     .commit = stream_commit,
                     .free = stream_free },
        .out = out,
        .kept = kept,
        .names_only = names_only,
    };
    if (names_only)
        kept->is_consumed = TRUE;
    pthread_mutex_init(&self->lock, NULL);
    return &self->storage;
}
