#include "drivers.h"

#define LONGEST_PATH 1024
#define DEEPEST_PATH 8

/* Taking such a location for a directory would put a backup where nobody looks for it. */
static gboolean
check_is_directory(const char *location, GError **error)
{
    if (strcmp(location, "-") == 0 || strstr(location, "://") != NULL || *location == '\0')
        return mh_fail(error, MH_ERROR_USAGE, "'%s' is not supported as the place of a dump: name a directory",
                       location);
    return TRUE;
}

MhStorage *
mh_storage_new_for_writing(const char *location, GError **error)
{
    return check_is_directory(location, error) ? mh_directory_new_for_writing(location, error) : NULL;
}

gboolean
mh_storage_probe(const char *location, guint64 *free_bytes, GError **error)
{
    *free_bytes = MH_STORAGE_SPACE_UNKNOWN;
    return check_is_directory(location, error) && mh_directory_probe(location, free_bytes, error);
}

MhStorage *
mh_storage_new_for_reading(const char *location, GError **error)
{
    return check_is_directory(location, error) ? mh_directory_new_for_reading(location, error) : NULL;
}

void
mh_storage_free(MhStorage *self)
{
    self->free(self);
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
