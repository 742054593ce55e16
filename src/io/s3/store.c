/* A prefix of a bucket, as a store. */
#include "io/drivers.h"
#include "myhaul/base/bytes.h"
#include "objects.h"

typedef struct {
    MhStore store;
    MhS3 *s3;
    char *prefix; /* empty, or ended by a slash */
    GCancellable *cancellable;
    gboolean exists;
    MhS3Lease *lease;
} Store;

static char *
prefix_of(const Store *self, const char *folder)
{
    return folder != NULL ? g_strconcat(self->prefix, folder, "/", NULL) : g_strdup(self->prefix);
}

/* Before anything is written, a refusal means wrong settings. */
static GPtrArray *
list_one(const Store *self, const char *folder, GError **error)
{
    g_autofree char *prefix = prefix_of(self, folder);
    g_autoptr(GError) failure = NULL;
    GPtrArray *paths = mh_s3_list(self->s3, prefix, FALSE, 1, self->cancellable, &failure);
    if (paths == NULL)
        mh_fail(error,
                failure->domain == MH_S3_ERROR && failure->code != MH_S3_TRANSIENT ? MH_ERROR_USAGE : MH_ERROR_FAILED,
                "cannot list %s: %s", self->store.location, failure->message);
    return paths;
}

static MhStorage *
store_open(MhStore *store, const char *folder, GError **error)
{
    const Store *self = (const Store *)store;
    if (!self->exists) {
        mh_fail(error, MH_ERROR_USAGE, "there is nothing in %s", store->location);
        return NULL;
    }
    g_autofree char *prefix = prefix_of(self, folder);
    return mh_s3_storage_new(self->s3, prefix);
}

static gboolean
store_probe(MhStore *store, const char *folder, guint64 *free_bytes, GError **error)
{
    *free_bytes = MH_SPACE_UNKNOWN;
    g_autoptr(GPtrArray) paths = list_one((const Store *)store, folder, error);
    g_autofree char *place = g_strjoin("/", store->location, folder, NULL);
    return paths != NULL &&
           (paths->len == 0 || mh_fail(error, MH_ERROR_USAGE, "%s is not empty (it holds %s). Name a new prefix", place,
                                       (const char *)paths->pdata[0]));
}

static MhStorage *
store_create(MhStore *store, const char *folder, GError **error)
{
    const Store *self = (const Store *)store;
    guint64 free_bytes = 0;
    g_autofree char *prefix = prefix_of(self, folder);
    return store_probe(store, folder, &free_bytes, error) ? mh_s3_storage_new(self->s3, prefix) : NULL;
}

static gboolean
store_exists(MhStore *store)
{
    return ((const Store *)store)->exists;
}

static GPtrArray *
store_list_folders(MhStore *store, GError **error)
{
    const Store *self = (const Store *)store;
    GPtrArray *names = mh_s3_list(self->s3, self->prefix, TRUE, 0, self->cancellable, error);
    if (names == NULL)
        mh_fail_while(error, "cannot list %s", store->location);
    return names;
}

static gboolean
store_replace(MhStore *store, const char *name, const GString *content, GError **error)
{
    const Store *self = (const Store *)store;
    g_autofree char *key = g_strconcat(self->prefix, name, NULL);
    g_autoptr(MhS3Reply) reply =
        mh_s3_send(self->s3, &(MhS3Request){ .method = "PUT", .key = key, .body = content }, self->cancellable, error);
    return reply != NULL || mh_fail_while(error, "cannot write %s/%s", store->location, name);
}

static gboolean
store_remove(MhStore *store, const char *folder, const GPtrArray *paths, GError **error)
{
    const Store *self = (const Store *)store;
    g_autofree char *prefix = prefix_of(self, folder);
    return mh_s3_remove(self->s3, prefix, paths, self->cancellable, error);
}

static gboolean
store_sweep(MhStore *store, const char *folder, G_GNUC_UNUSED GError **error)
{
    const Store *self = (const Store *)store;
    g_autofree char *prefix = prefix_of(self, folder);
    mh_s3_abort_uploads(self->s3, prefix, self->cancellable);
    return TRUE;
}

static gboolean
store_lock(MhStore *store, const char *name, guint lease, GError **error)
{
    Store *self = (Store *)store;
    g_autofree char *key = g_strconcat(self->prefix, name, NULL);
    self->lease = mh_s3_lease_new(self->s3, key, lease, error);
    self->exists |= self->lease != NULL;
    return self->lease != NULL;
}

static gboolean
store_confirm_lock(MhStore *store, GError **error)
{
    const Store *self = (const Store *)store;
    return mh_s3_lease_renew(self->lease, self->cancellable, error);
}

static void
store_free(MhStore *store)
{
    Store *self = (Store *)store;
    g_clear_pointer(&self->lease, mh_s3_lease_free);
    mh_s3_unref(self->s3);
    g_free(self->prefix);
    g_free(store->location);
    g_free(self);
}

static MhS3 *
connect_to(const char *location, const char *bucket, const char *path, const MhStoreOptions *options, GError **error)
{
    if (!mh_is_word(bucket, "-._") || !g_ascii_isalnum(*bucket))
        mh_fail(error, MH_ERROR_USAGE,
                "an S3 location is " MH_S3_SCHEME "BUCKET/PREFIX, with nothing but a bucket's name before the prefix");
    else if (*path != '\0' && !mh_storage_path_is_safe(path))
        mh_fail(error, MH_ERROR_USAGE, "the prefix of %s must be UTF-8 of at most 8 parts, none of them '.' or '..'",
                location);
    else
        return mh_s3_new(bucket, options, error);
    return NULL;
}

MhStore *
mh_s3_store_new(const char *location, const MhStoreOptions *options, GError **error)
{
    g_autoptr(GString) name = g_string_new(location);
    /* As in a directory's path, slashes in a row are one. */
    for (gsize i = name->len - 1; i > strlen(MH_S3_SCHEME); i--)
        if (name->str[i] == '/' && name->str[i - 1] == '/')
            g_string_erase(name, (gssize)i, 1);
    if (name->len > strlen(MH_S3_SCHEME) && name->str[name->len - 1] == '/')
        g_string_truncate(name, name->len - 1);
    const char *rest = name->str + strlen(MH_S3_SCHEME);
    g_autofree char *bucket = g_strndup(rest, strcspn(rest, "/"));
    const char *path = rest + strlen(bucket) + (rest[strlen(bucket)] == '/');
    MhS3 *s3 = connect_to(location, bucket, path, options, error);
    if (s3 == NULL)
        return NULL;

    Store *self = g_new0(Store, 1);
    self->store = (MhStore){ .location = g_strdup(name->str),
                             .open = store_open,
                             .create = store_create,
                             .probe = store_probe,
                             .exists = store_exists,
                             .list_folders = store_list_folders,
                             .replace = store_replace,
                             .remove = store_remove,
                             .sweep = store_sweep,
                             .lock = store_lock,
                             .confirm_lock = store_confirm_lock,
                             .free = store_free };
    self->s3 = s3;
    self->prefix = g_strconcat(path, *path != '\0' ? "/" : "", NULL);
    self->cancellable = options->cancellable;
    g_autoptr(MhStore) store = &self->store;
    g_autoptr(GPtrArray) paths = list_one(self, NULL, error);
    self->exists = paths != NULL && paths->len > 0;
    return paths != NULL ? g_steal_pointer(&store) : NULL;
}
