/* A local directory, as a store. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers.h"

#define LONGEST_HOLDER 200

typedef struct {
    MhStore store;
    char *lock_path;
    int lock_fd;
} Store;

static char *
path_of(const MhStore *self, const char *name)
{
    return g_build_filename(self->location, name, NULL);
}

/* What root writes in another user's repository must not lock that user's runs out. The first run has made the lock. */
static MhStorage *
keep_owner(const MhStore *store, MhStorage *storage)
{
    struct stat lock;
    if (storage != NULL && geteuid() == 0 && fstat(((const Store *)store)->lock_fd, &lock) == 0 && lock.st_uid != 0)
        mh_directory_bequeath(storage, lock.st_uid, lock.st_gid);
    return storage;
}

static MhStorage *
store_open(MhStore *self, const char *folder, GError **error)
{
    g_autofree char *path = path_of(self, folder);
    return keep_owner(self, mh_directory_new_for_reading(path, error));
}

static MhStorage *
store_create(MhStore *self, const char *folder, GError **error)
{
    g_autofree char *path = path_of(self, folder);
    return keep_owner(self, mh_directory_new_for_writing(path, error));
}

static gboolean
store_probe(MhStore *self, const char *folder, guint64 *free_bytes, GError **error)
{
    g_autofree char *path = path_of(self, folder);
    *free_bytes = MH_SPACE_UNKNOWN;
    return mh_directory_probe(path, free_bytes, error);
}

static gboolean
store_exists(MhStore *self)
{
    return g_file_test(self->location, G_FILE_TEST_EXISTS);
}

static GPtrArray *
store_list_folders(MhStore *self, GError **error)
{
    g_autoptr(MhStorage) top = store_open(self, NULL, error);
    return top != NULL ? mh_directory_list_folders(top, error) : NULL;
}

static gboolean
store_replace(MhStore *self, const char *name, const GString *content, GError **error)
{
    g_autoptr(MhStorage) top = store_open(self, NULL, error);
    /* A run that was killed here may have left its draft. */
    g_autofree char *path = path_of(self, name);
    g_autofree char *draft = g_strconcat(path, MH_DRAFT_SUFFIX, NULL);
    unlink(draft);
    return top != NULL && top->commit(top, name, content, error);
}

static gboolean
store_remove(MhStore *self, const char *folder, const GPtrArray *paths, GError **error)
{
    g_autoptr(MhStorage) directory = store_open(self, folder, error);
    return directory != NULL && mh_directory_remove(directory, paths, error);
}

static gboolean
store_sweep(MhStore *self, const char *folder, GError **error)
{
    g_autofree char *path = path_of(self, folder);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) || g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return TRUE;
    g_autoptr(MhStorage) directory = store_open(self, folder, error);
    return directory != NULL && mh_directory_sweep(directory, error);
}

/* The kernel drops the lock when its process ends, so it needs no lease. */
static gboolean
store_lock(MhStore *store, const char *name, G_GNUC_UNUSED guint lease, GError **error)
{
    Store *self = (Store *)store;
    if (!store_exists(store) && g_mkdir_with_parents(store->location, S_IRWXU) != 0)
        return mh_fail(error, MH_ERROR_USAGE, "cannot create the directory %s: %s", store->location, g_strerror(errno));
    self->lock_path = path_of(store, name);
    self->lock_fd = open(self->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (self->lock_fd < 0)
        return mh_fail(error, MH_ERROR_USAGE, "cannot open %s: %s", self->lock_path, g_strerror(errno));

    if (flock(self->lock_fd, LOCK_EX | LOCK_NB) == 0) {
        /* Only for another run's message. A full disk must not keep retention from making room. */
        g_autofree char *holder = mh_lock_holder_describe();
        if (ftruncate(self->lock_fd, 0) == 0)
            dprintf(self->lock_fd, "%s\n", holder);
        return TRUE;
    }
    if (errno != EWOULDBLOCK)
        return mh_fail_errno(error, errno, "cannot lock %s", self->lock_path);
    char holder[LONGEST_HOLDER + 1] = "";
    gboolean is_known = read(self->lock_fd, holder, LONGEST_HOLDER) > 0;
    return mh_fail(error, MH_ERROR_BUSY, "another run holds %s (%s). Try later", store->location,
                   is_known ? g_strchomp(holder) : "it has just begun");
}

static gboolean
store_confirm_lock(MhStore *store, GError **error)
{
    const Store *self = (const Store *)store;
    struct stat held;
    struct stat named;
    return (fstat(self->lock_fd, &held) == 0 && lstat(self->lock_path, &named) == 0 && held.st_ino == named.st_ino &&
            held.st_dev == named.st_dev) ||
           mh_fail(error, MH_ERROR_BUSY, "%s was removed while this run held it, so another run may be at work",
                   self->lock_path);
}

static void
store_free(MhStore *store)
{
    Store *self = (Store *)store;
    if (self->lock_fd >= 0)
        close(self->lock_fd);
    g_free(self->lock_path);
    g_free(store->location);
    g_free(self);
}

MhStore *
mh_directory_store_new(const char *path)
{
    Store *self = g_new0(Store, 1);
    self->store = (MhStore){ .location = g_strdup(path),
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
    self->lock_fd = -1;
    return &self->store;
}
