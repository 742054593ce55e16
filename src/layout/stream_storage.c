#include "stream_storage.h"

#include "myhaul/base/bytes.h"

typedef struct {
    MhSink sink;
    MhStreamStorage *stream;
    char *path;
    GString *content; /* empty if only its name is sent */
    MhSink *copy;     /* NULL if it is not kept */
} File;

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
    File *self = (File *)sink;
    if (self->copy != NULL && !self->copy->finish(self->copy, error))
        return FALSE;
    return self->stream->send(self->stream, self->path, &self->content, error);
}

static void
file_free(MhSink *sink)
{
    File *self = (File *)sink;
    g_clear_pointer(&self->copy, mh_sink_free);
    g_clear_pointer(&self->content, mh_string_free);
    g_free(self->path);
    g_free(self);
}

static MhSink *
stream_create(MhStorage *storage, const char *path, GError **error)
{
    MhStreamStorage *self = (MhStreamStorage *)storage;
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

void
mh_stream_storage_init(MhStreamStorage *self, MhSink *out, GString *unfinished)
{
    *self = (MhStreamStorage){
        .storage = { .location = g_strdup("the stream"), .create = stream_create, .free = mh_stream_storage_free },
        .out = out,
        .unfinished = unfinished
    };
    pthread_mutex_init(&self->lock, NULL);
}

void
mh_stream_storage_free(MhStorage *storage)
{
    MhStreamStorage *self = (MhStreamStorage *)storage;
    if (self->is_between_files)
        self->out->write(self->out, self->unfinished->str, self->unfinished->len, NULL);
    g_string_free(self->unfinished, TRUE);
    mh_sink_free(self->out);
    g_clear_pointer(&self->kept, mh_storage_free);
    pthread_mutex_destroy(&self->lock);
    g_free(storage->location);
    g_free(self);
}
