/* Sends each file whole, after a line with its name and size. */
#include "layout/stream_storage.h"
#include "names.h"

/* Promises more than comes. myloader takes any other end of its input for success. */
#define UNFINISHED "\n-- unfinished.dump.00000.sql 99\nTHIS STREAM IS INCOMPLETE: the dump has failed;\n"

static gboolean
send_file(MhStreamStorage *self, const char *path, const GString *content, GError **error)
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
send_finished(MhStreamStorage *self, const char *path, GString **content, GError **error)
{
    return send_file(self, path, *content, error);
}

static gboolean
stream_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    MhStreamStorage *self = (MhStreamStorage *)storage;
    if (self->kept != NULL && !self->kept->commit(self->kept, path, content, error))
        return FALSE;
    if (!send_file(self, path, content, error))
        return FALSE;
    self->is_between_files = strcmp(path, MH_METADATA_FILE) != 0;
    return self->is_between_files || self->out->finish(self->out, error);
}

MhStorage *
mh_mydumper_stream_new(MhSink *out, MhStorage *kept, gboolean names_only)
{
    MhStreamStorage *self = g_new(MhStreamStorage, 1);
    mh_stream_storage_init(self, out, g_string_new(UNFINISHED));
    self->storage.commit = stream_commit;
    self->send = send_finished;
    self->kept = kept;
    self->names_only = names_only;
    if (names_only)
        kept->is_consumed = TRUE;
    return &self->storage;
}
