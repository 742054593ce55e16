/* Storage under a prefix of a bucket. Files go from memory to the store, behind their writers' backs. */
#include "io/drivers.h"
#include "myhaul/base/backlog.h"
#include "myhaul/base/mutex.h"
#include "objects.h"

#define FEWEST_TRANSFERS 8
#define MOST_TRANSFERS 64
#define BACKLOG_PER_TRANSFER (MH_S3_PART_SIZE / 2)

typedef struct {
    MhStorage storage;
    MhS3 *s3;
    char *prefix;
    GCancellable *cancellable;
    gboolean committed;
    char *last_path; /* once a commit has been tried */

    pthread_mutex_t start_lock;
    MhBacklog *uploads; /* NULL until the first file is stored */

    pthread_mutex_t lock;
    GPtrArray *made; /* or perhaps made */
} Storage;

static char *
key_of(const Storage *self, const char *path)
{
    return g_strconcat(self->prefix, path, NULL);
}

static gboolean
fail_to_write(const Storage *self, const char *path, GError **error)
{
    return mh_fail_while(error, "cannot write %s/%s", self->storage.location, path);
}

static void
remember(Storage *self, const char *path)
{
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(self->made, g_strdup(path));
}

static gboolean
put(Storage *self, const char *path, const GString *content, GError **error)
{
    g_autofree char *key = key_of(self, path);
    g_autoptr(GError) failure = NULL;
    mh_s3_create(self->s3, key, content, self->cancellable, &failure);
    if (g_error_matches(failure, MH_S3_ERROR, MH_S3_UNMET))
        return mh_fail(error, MH_ERROR_FAILED, "cannot create %s/%s: it exists, so another run is writing there",
                       self->storage.location, path);
    remember(self, path);
    return mh_propagate(&failure, error) || fail_to_write(self, path, error);
}

typedef struct {
    MhSink sink;
    Storage *storage;
    char *path;
    char *key;
    GString *held;
    MhS3Upload *upload; /* for a file of more than one part */
} File;

static void
file_free(MhSink *sink)
{
    File *self = (File *)sink;
    g_clear_pointer(&self->upload, mh_s3_upload_free);
    if (self->held != NULL)
        g_string_free(self->held, TRUE);
    g_free(self->path);
    g_free(self->key);
    g_free(self);
}

static gboolean
send_part(File *self, GError **error)
{
    if (self->upload == NULL)
        self->upload = mh_s3_upload_new(self->storage->s3, self->key, self->storage->cancellable, error);
    if (self->upload == NULL || !mh_s3_upload_add(self->upload, self->held, error))
        return fail_to_write(self->storage, self->path, error);
    g_string_truncate(self->held, 0);
    return TRUE;
}

static gboolean
file_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    File *self = (File *)sink;
    for (gsize done = 0; done < length;) {
        if (self->held->len == MH_S3_PART_SIZE && !send_part(self, error))
            return FALSE;
        gsize step = MIN(length - done, MH_S3_PART_SIZE - self->held->len);
        g_string_append_len(self->held, (const char *)data + done, (gssize)step);
        done += step;
    }
    return TRUE;
}

static gboolean
put_later(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const File *file = data;
    return put(file->storage, file->path, file->held, error);
}

/* The first file is awaited: of two runs that have both found the prefix empty, only one gets past it. */
static gboolean
put_if_first(File *file, gboolean *is_first, GError **error)
{
    Storage *self = file->storage;
    MH_LOCK_SCOPE(&self->start_lock);
    *is_first = self->uploads == NULL;
    if (*is_first && put(self, file->path, file->held, error))
        self->uploads = mh_backlog_new(self->storage.transfers, self->storage.transfers * BACKLOG_PER_TRANSFER, error);
    return self->uploads != NULL;
}

static gboolean
file_finish(MhSink *sink, GError **error)
{
    File *self = (File *)sink;
    if (self->upload != NULL) {
        remember(self->storage, self->path);
        return send_part(self, error) &&
               (mh_s3_upload_finish(self->upload, error) || fail_to_write(self->storage, self->path, error));
    }
    gboolean is_first = FALSE;
    if (!put_if_first(self, &is_first, error))
        return FALSE;
    if (is_first)
        return TRUE;
    File *later = g_new(File, 1);
    *later = (File){ *sink, self->storage, g_strdup(self->path), NULL, g_steal_pointer(&self->held), NULL };
    return mh_backlog_add(self->storage->uploads, put_later, later, (GDestroyNotify)mh_sink_free, later->held->len,
                          error);
}

static MhSink *
storage_create(MhStorage *storage, const char *path, GError **error)
{
    Storage *self = (Storage *)storage;
    if (!mh_storage_path_is_safe(path)) {
        mh_fail(error, MH_ERROR_FAILED, "refusing to create the unsafe path %s", path);
        return NULL;
    }
    File *file = g_new(File, 1);
    *file = (File){
        { file_write, file_finish, file_free }, self, g_strdup(path), key_of(self, path), g_string_new(NULL), NULL
    };
    return &file->sink;
}

static gboolean
storage_share(MhStorage *storage, const char *path, const MhStorage *other, const char *other_path, GError **error)
{
    Storage *self = (Storage *)storage;
    g_autofree char *key = key_of(self, path);
    g_autofree char *original = key_of((const Storage *)other, other_path);
    remember(self, path);
    return mh_s3_copy(self->s3, key, original, self->cancellable, error) || fail_to_write(self, path, error);
}

static MhSource *
storage_open(MhStorage *storage, const char *path, GError **error)
{
    const Storage *self = (const Storage *)storage;
    if (!mh_storage_path_is_safe(path)) {
        mh_fail(error, MH_ERROR_DAMAGED, "the path is unsafe");
        return NULL;
    }
    g_autofree char *key = key_of(self, path);
    return mh_s3_open(self->s3, key, self->cancellable, error);
}

static GPtrArray *
storage_list(MhStorage *storage, GError **error)
{
    const Storage *self = (const Storage *)storage;
    if (self->uploads != NULL && !mh_backlog_wait(self->uploads, error))
        return NULL;
    GPtrArray *paths = mh_s3_list(self->s3, self->prefix, FALSE, 0, self->cancellable, error);
    if (paths == NULL)
        mh_fail_while(error, "cannot list %s", storage->location);
    return paths;
}

static gboolean
storage_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    Storage *self = (Storage *)storage;
    if (self->uploads != NULL && !mh_backlog_wait(self->uploads, error))
        return FALSE;
    g_free(self->last_path);
    self->last_path = g_strdup(path);
    self->committed = put(self, path, content, error);
    return self->committed;
}

/* A commit that has failed may yet have arrived. Then its file goes first, or all stay. */
static void
remove_what_was_made(const Storage *self)
{
    g_autoptr(GPtrArray) last = g_ptr_array_new();
    if (self->last_path != NULL && g_ptr_array_find_with_equal_func(self->made, self->last_path, g_str_equal, NULL))
        g_ptr_array_add(last, self->last_path);
    g_autoptr(GError) failure = NULL;
    if (!mh_s3_remove(self->s3, self->prefix, last, NULL, &failure) ||
        !mh_s3_remove(self->s3, self->prefix, self->made, NULL, &failure))
        mh_log(mh_s3_options(self->s3)->log, MH_LOG_WARNING, "files of the unfinished dump may be left in %s: %s",
               self->storage.location, failure->message);
}

static void
storage_free(MhStorage *storage)
{
    Storage *self = (Storage *)storage;
    g_clear_pointer(&self->uploads, mh_backlog_free);
    if (!self->committed)
        remove_what_was_made(self);
    mh_s3_unref(self->s3);
    pthread_mutex_destroy(&self->start_lock);
    pthread_mutex_destroy(&self->lock);
    g_ptr_array_unref(self->made);
    g_free(self->last_path);
    g_free(self->prefix);
    g_free(storage->location);
    g_free(self);
}

MhStorage *
mh_s3_storage_new(MhS3 *s3, const char *prefix)
{
    const MhStoreOptions *options = mh_s3_options(s3);
    char *location = g_strconcat(MH_S3_SCHEME, mh_s3_bucket(s3), "/", prefix, NULL);
    location[strlen(location) - 1] = '\0';
    Storage *self = g_new0(Storage, 1);
    self->storage = (MhStorage){ .location = location,
                                 .transfers = CLAMP(2 * options->threads, FEWEST_TRANSFERS, MOST_TRANSFERS),
                                 .create = storage_create,
                                 .share = storage_share,
                                 .open = storage_open,
                                 .list = storage_list,
                                 .commit = storage_commit,
                                 .free = storage_free };
    self->s3 = mh_s3_ref(s3);
    self->prefix = g_strdup(prefix);
    self->cancellable = options->cancellable;
    self->made = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_init(&self->start_lock, NULL);
    pthread_mutex_init(&self->lock, NULL);
    return &self->storage;
}
