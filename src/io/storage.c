#include "myhaul/io/storage.h"

#define LONGEST_PATH 1024
#define DEEPEST_PATH 8

void
mh_storage_free(MhStorage *self)
{
    MhKeys *keys = self->keys;
    self->free(self);
    if (keys != NULL)
        mh_keys_unref(keys);
}

gboolean
mh_storage_fail_in(const MhStorage *self, const char *path, GError **error)
{
    g_autofree char *file = g_build_filename(self->location, path, NULL);
    return mh_fail_while(error, "%s", file);
}

gboolean
mh_storage_has(MhStorage *self, const char *path, gboolean *has, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhSource) file = self->open(self, path, &failure);
    *has = file != NULL;
    if (!mh_propagate_unless(&failure, MH_ERROR, MH_ERROR_DAMAGED, error))
        return mh_storage_fail_in(self, path, error);
    return TRUE;
}

GString *
mh_storage_read(MhStorage *self, const char *path, gsize limit, GError **error)
{
    g_autoptr(MhSource) file = self->open(self, path, error);
    g_autoptr(GString) content = g_string_new(NULL);
    if (file == NULL || !mh_source_drain(file, content, limit, NULL, error))
        return NULL;
    return g_steal_pointer(&content);
}

gboolean
mh_storage_write(MhStorage *self, const char *path, const GString *content, GError **error)
{
    g_autoptr(MhSink) file = self->create(self, path, error);
    if (file == NULL || !file->write(file, content->str, content->len, error))
        return FALSE;
    return file->finish(file, error);
}

gboolean
mh_storage_path_is_safe(const char *path)
{
    if (*path == '\0' || strlen(path) > LONGEST_PATH || !g_utf8_validate(path, -1, NULL))
        return FALSE;
    for (const char *c = path; *c != '\0'; c = g_utf8_next_char(c))
        if (*c == '\\' || g_unichar_iscntrl(g_utf8_get_char(c)))
            return FALSE;

    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part != NULL; part++)
        if (**part == '\0' || strcmp(*part, ".") == 0 || strcmp(*part, "..") == 0)
            return FALSE;
    return g_strv_length(parts) <= DEEPEST_PATH;
}
