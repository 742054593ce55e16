#include "drivers.h"

#include <unistd.h>

#include "myhaul/base/text.h"

MhStore *
mh_store_new(const char *location, const MhStoreOptions *options, GError **error)
{
    if (g_str_has_prefix(location, MH_S3_SCHEME))
        return mh_s3_store_new(location, options, error);
    /* Taking such a location for a directory would put a backup where nobody looks for it. */
    if (strcmp(location, "-") != 0 && strstr(location, "://") == NULL && *location != '\0' &&
        g_ascii_strncasecmp(location, "s3:", strlen("s3:")) != 0)
        return mh_directory_store_new(location);
    mh_fail(error, MH_ERROR_USAGE,
            "'%s' is not supported as the place of a dump: name a directory, or s3://BUCKET/PREFIX", location);
    return NULL;
}

void
mh_store_free(MhStore *self)
{
    self->free(self);
}

char *
mh_lock_holder_describe(void)
{
    g_autofree char *now = mh_text_time_now();
    return g_strdup_printf("process %d on %s, since %s", (int)getpid(), g_get_host_name(), now);
}
