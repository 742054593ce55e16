/* Chooses the storage driver for a location. */
#include "drivers.h"

static const struct {
    const char *scheme;
    MhStore *(*new_store)(const char *location, const MhStoreOptions *options, GError **error);
} drivers[] = {
    { .scheme = MH_S3_SCHEME, .new_store = mh_s3_store_new },
};

MhStore *
mh_store_new(const char *location, const MhStoreOptions *options, GError **error)
{
    /* Taking a mistyped URL for a directory would put a backup where nobody looks for it. */
    gboolean is_path = *location != '\0' && strcmp(location, "-") != 0 && strstr(location, "://") == NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(drivers); i++) {
        const char *scheme = drivers[i].scheme;
        if (g_str_has_prefix(location, scheme))
            return drivers[i].new_store(location, options, error);
        is_path &= g_ascii_strncasecmp(location, scheme, strlen(scheme) - strlen("//")) != 0;
    }
    if (is_path)
        return mh_directory_store_new(location);
    mh_fail(error, MH_ERROR_USAGE,
            "'%s' is not supported as the place of a dump: name a directory, or s3://BUCKET/PREFIX", location);
    return NULL;
}
