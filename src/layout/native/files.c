#include "files.h"

#include "myhaul/io/window.h"

GHashTable *
mh_path_set_new(const GPtrArray *paths)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < paths->len; i++)
        g_hash_table_add(set, paths->pdata[i]);
    return set;
}

const char *
mh_file_suffix(const MhStorage *storage)
{
    return storage->keys != NULL ? MH_AGE_SUFFIX : "";
}

char *
mh_file_path(const MhStorage *storage, const char *name)
{
    return g_strconcat(storage->folder != NULL ? storage->folder : "", name, NULL);
}

MhSink *
mh_file_create(MhStorage *storage, const char *path, MhFileSum *sum, GError **error)
{
    MhSink *file = storage->create(storage, path, error);
    if (file == NULL)
        return NULL;
    file = mh_hash_sink_new(file, sum);
    return g_str_has_suffix(path, MH_AGE_SUFFIX) ? mh_encrypt_sink_new(file, storage->keys) : file;
}

gboolean
mh_file_fill(MhSink *file, const char *data, gsize length, GError **error)
{
    g_autoptr(MhSink) owned = file;
    if (owned == NULL || !owned->write(owned, data, length, error))
        return FALSE;
    return owned->finish(owned, error);
}

MhSource *
mh_file_decrypt(const MhStorage *storage, const char *path, MhSource *stored, GError **error)
{
    if (stored == NULL || !g_str_has_suffix(path, MH_AGE_SUFFIX))
        return stored;
    if (storage->keys != NULL)
        return mh_decrypt_source_new(stored, storage->keys);
    mh_source_free(stored);
    mh_fail(error, MH_ERROR_DAMAGED, "it is encrypted, unlike the rest of the dump");
    return NULL;
}

MhSource *
mh_file_open(MhStorage *storage, const char *path, const char *sha256, GError **error)
{
    MhSource *file = storage->open(storage, path, error);
    return mh_file_decrypt(storage, path, file != NULL ? mh_hash_source_new(file, sha256) : NULL, error);
}

static gboolean
parse_lines(MhSource *source, GCancellable *cancellable, MhLineFunc parse, gpointer data, GError **error)
{
    g_auto(MhWindow) window = { .source = source, .limit = MH_LONGEST_LINE };
    for (guint number = 1; !g_cancellable_set_error_if_cancelled(cancellable, error); number++) {
        char *line = NULL;
        gsize length = 0;
        if (!mh_window_next_line(&window, &line, &length, error))
            return FALSE;
        if (line == NULL)
            return TRUE;
        if (!parse(data, line, length, error))
            return mh_fail_while(error, "line %u", number);
    }
    return FALSE;
}

gboolean
mh_file_for_each_line(MhStorage *storage, const char *path, const char *sha256, GCancellable *cancellable,
                      MhLineFunc parse, gpointer data, GError **error)
{
    g_autoptr(MhSource) source = mh_file_open(storage, path, sha256, error);
    if (source == NULL || !parse_lines(source, cancellable, parse, data, error))
        return mh_storage_fail_in(storage, path, error);
    return TRUE;
}
