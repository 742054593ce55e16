/* Storage in a local directory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "drivers.h"
#include "myhaul/base/mutex.h"

/* Each fsync costs a trip to the disk. Beyond this many, one sync of the whole file system is cheaper. */
#define MOST_SINGLE_SYNCS 256

typedef struct {
    MhStorage storage;
    int root;
    gboolean made_root;
    gboolean committed;
    gboolean has_heir; /* who is to own what is made */
    uid_t heir;
    gid_t heirs_group;
    pthread_mutex_t lock;
    GPtrArray *made_files;
    GPtrArray *made_directories; /* parents first */
} Directory;

static char *
full_path(const Directory *self, const char *path)
{
    return g_build_filename(self->storage.location, path, NULL);
}

static gboolean
fail_on(const Directory *self, GError **error, const char *action, const char *path)
{
    int number = errno;
    g_autofree char *label = full_path(self, path);
    return mh_fail_errno(error, number, "cannot %s %s", action, label);
}

static void
remember(Directory *self, GPtrArray *list, const char *path)
{
    MH_LOCK_SCOPE(&self->lock);
    g_ptr_array_add(list, g_strdup(path));
}

static gboolean
make_parents(Directory *self, const char *path, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    for (const char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        g_autofree char *parent = g_strndup(path, (gsize)(slash - path));
        if (mkdirat(self->root, parent, S_IRWXU) == 0)
            g_ptr_array_add(self->made_directories, g_steal_pointer(&parent));
        else if (errno != EEXIST)
            return fail_on(self, error, "create", parent);
    }
    return TRUE;
}

static MhSink *
directory_create(MhStorage *storage, const char *path, GError **error)
{
    Directory *self = (Directory *)storage;
    if (!mh_storage_path_is_safe(path)) {
        mh_fail(error, MH_ERROR_FAILED, "refusing to create the unsafe path %s", path);
        return NULL;
    }
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = openat(self->root, path, flags, S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == ENOENT) {
        if (!make_parents(self, path, error))
            return NULL;
        fd = openat(self->root, path, flags, S_IRUSR | S_IWUSR);
    }
    if (fd < 0) {
        fail_on(self, error, "create", path);
        return NULL;
    }
    remember(self, self->made_files, path);
    g_autofree char *label = full_path(self, path);
    return mh_file_sink_new(fd, label);
}

static gboolean
directory_share(MhStorage *storage, const char *path, const MhStorage *other, const char *other_path, GError **error)
{
    Directory *self = (Directory *)storage;
    if (!mh_storage_path_is_safe(path) || !mh_storage_path_is_safe(other_path))
        return mh_fail(error, MH_ERROR_FAILED, "refusing to link the unsafe path %s", path);
    if (!make_parents(self, path, error))
        return FALSE;
    if (linkat(((const Directory *)other)->root, other_path, self->root, path, 0) != 0)
        return fail_on(self, error, "link", path);
    remember(self, self->made_files, path);
    return TRUE;
}

/* Follows no symbolic link, so that a dump cannot point outside itself, and does not wait on a FIFO. */
static int
open_beneath(int root, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int fd = root;
    for (char **part = parts; *part != NULL && fd >= 0; part++) {
        int parent = fd;
        fd =
            openat(parent, *part, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (part[1] != NULL ? O_DIRECTORY : 0));
        int number = errno;
        if (parent != root)
            close(parent);
        errno = number;
    }
    return fd;
}

static MhSource *
directory_open(MhStorage *storage, const char *path, GError **error)
{
    if (!mh_storage_path_is_safe(path)) {
        mh_fail(error, MH_ERROR_DAMAGED, "the path is unsafe");
        return NULL;
    }
    int fd = open_beneath(((Directory *)storage)->root, path);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return mh_file_source_new(fd);

    if (fd >= 0 || errno == ELOOP || errno == ENOTDIR)
        mh_fail(error, MH_ERROR_DAMAGED, "it is not a regular file, or lies behind a symbolic link");
    else if (errno == ENOENT)
        mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
    else
        mh_fail_errno(error, errno, "cannot open it");
    if (fd >= 0)
        close(fd);
    return NULL;
}

/* A new file system has this at its root. */
static gboolean
is_no_entry(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, "lost+found") == 0;
}

static gboolean
list_directory(const Directory *self, const char *path, GPtrArray *files, GPtrArray *directories, GError **error)
{
    int fd = open_beneath(self->root, path);
    DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    if (directory == NULL)
        return fail_on(self, error, "list", path);

    const struct dirent *entry = NULL;
    while (errno = 0, (entry = readdir(directory)) != NULL) {
        if (is_no_entry(entry->d_name))
            continue;
        struct stat status;
        gboolean is_directory =
            entry->d_type == DT_DIR ||
            (entry->d_type == DT_UNKNOWN && fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
             S_ISDIR(status.st_mode));
        char *child = strcmp(path, ".") == 0 ? g_strdup(entry->d_name) : g_strconcat(path, "/", entry->d_name, NULL);
        g_ptr_array_add(is_directory && mh_storage_path_is_safe(child) ? directories : files, child);
    }
    gboolean listed = errno == 0 || fail_on(self, error, "list", path);
    closedir(directory);
    return listed;
}

/* `directories` gets parents first. */
static gboolean
list_tree(const Directory *self, GPtrArray *files, GPtrArray *directories, GError **error)
{
    g_ptr_array_add(directories, g_strdup("."));
    for (guint i = 0; i < directories->len; i++)
        if (!list_directory(self, directories->pdata[i], files, directories, error))
            return FALSE;
    return TRUE;
}

static GPtrArray *
directory_list(MhStorage *storage, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
    return list_tree((Directory *)storage, files, directories, error) ? g_steal_pointer(&files) : NULL;
}

GPtrArray *
mh_directory_list_folders(MhStorage *storage, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
    return list_directory((Directory *)storage, ".", files, directories, error) ? g_steal_pointer(&directories) : NULL;
}

static gboolean
sync_path(const Directory *self, const char *path, GError **error)
{
    int fd = openat(self->root, path, O_RDONLY | O_CLOEXEC);
    /* Some network file systems have no sync for directories. */
    gboolean synced = (fd >= 0 ? fsync(fd) == 0 || errno == EINVAL : errno == ENOENT && self->storage.is_consumed) ||
                      fail_on(self, error, "sync", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

static gboolean
sync_all(const Directory *self, GError **error)
{
    if (self->made_files->len + self->made_directories->len > MOST_SINGLE_SYNCS)
        return syncfs(self->root) == 0 || fail_on(self, error, "sync", ".");

    const GPtrArray *lists[] = { self->made_files, self->made_directories };
    for (gsize list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            if (!sync_path(self, lists[list]->pdata[i], error))
                return FALSE;
    /* The parent holds the new directory's name, but need not be readable. */
    if (self->made_root)
        sync_path(self, "..", NULL);
    return sync_path(self, ".", error);
}

void
mh_directory_bequeath(MhStorage *storage, uid_t user, gid_t group)
{
    Directory *self = (Directory *)storage;
    self->has_heir = TRUE;
    self->heir = user;
    self->heirs_group = group;
}

/* From the inside out, so that the heir cannot put a link in the way. A file system that refuses has owners of its own.
 */
static void
hand_over(const Directory *self)
{
    const GPtrArray *lists[] = { self->made_files, self->made_directories };
    for (gsize list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = lists[list]->len; i > 0; i--)
            if (fchownat(self->root, lists[list]->pdata[i - 1], self->heir, self->heirs_group, AT_SYMLINK_NOFOLLOW) !=
                0)
                return;
    if (self->made_root && lchown(self->storage.location, self->heir, self->heirs_group) != 0)
        return;
}

static gboolean
directory_commit(MhStorage *storage, const char *path, const GString *content, GError **error)
{
    Directory *self = (Directory *)storage;
    g_autofree char *draft = g_strconcat(path, MH_DRAFT_SUFFIX, NULL);
    if (!mh_storage_write(storage, draft, content, error))
        return FALSE;
    if (self->has_heir)
        hand_over(self);
    if (!sync_all(self, error))
        return FALSE;
    if (renameat(self->root, draft, self->root, path) != 0)
        return fail_on(self, error, "create", path);
    /* It is durable but for its name. A dump with a sidecar commits twice. */
    g_ptr_array_set_size(self->made_files, (int)self->made_files->len - 1);
    remember(self, self->made_files, path);
    self->committed = sync_path(self, ".", error);
    return self->committed;
}

static gboolean
unlink_beneath(const Directory *self, const char *path, int flags)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    int fd = open_beneath(self->root, parent);
    if (fd < 0)
        return errno == ENOENT;
    gboolean is_gone = unlinkat(fd, name, flags) == 0 || errno == ENOENT;
    int number = errno;
    close(fd);
    errno = number;
    return is_gone;
}

gboolean
mh_directory_remove(MhStorage *storage, const GPtrArray *paths, GError **error)
{
    const Directory *self = (const Directory *)storage;
    for (guint i = 0; i < paths->len; i++)
        if (!unlink_beneath(self, paths->pdata[i], 0))
            return fail_on(self, error, "remove", paths->pdata[i]);
    return sync_path(self, ".", error);
}

gboolean
mh_directory_sweep(MhStorage *storage, GError **error)
{
    const Directory *self = (const Directory *)storage;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
    if (!list_tree(self, files, directories, error))
        return FALSE;
    /* One that is not empty stays. */
    for (guint i = directories->len - 1; i > 0; i--)
        unlink_beneath(self, directories->pdata[i], AT_REMOVEDIR);
    rmdir(storage->location);
    return TRUE;
}

static void
remove_what_was_made(const Directory *self)
{
    for (guint i = self->made_files->len; i > 0; i--)
        unlinkat(self->root, self->made_files->pdata[i - 1], 0);
    for (guint i = self->made_directories->len; i > 0; i--)
        unlinkat(self->root, self->made_directories->pdata[i - 1], AT_REMOVEDIR);
    if (self->made_root)
        rmdir(self->storage.location);
}

static void
directory_free(MhStorage *storage)
{
    Directory *self = (Directory *)storage;
    if (!self->committed)
        remove_what_was_made(self);
    close(self->root);
    pthread_mutex_destroy(&self->lock);
    g_ptr_array_unref(self->made_files);
    g_ptr_array_unref(self->made_directories);
    g_free(storage->location);
    g_free(self);
}

MhStorage *
mh_directory_new_for_reading(const char *path, GError **error)
{
    int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0) {
        mh_fail(error, MH_ERROR_USAGE, "cannot open the directory %s: %s", path, g_strerror(errno));
        return NULL;
    }
    Directory *self = g_new0(Directory, 1);
    self->storage = (MhStorage){ .location = g_strdup(path),
                                 .create = directory_create,
                                 .share = directory_share,
                                 .open = directory_open,
                                 .list = directory_list,
                                 .commit = directory_commit,
                                 .free = directory_free };
    self->root = root;
    pthread_mutex_init(&self->lock, NULL);
    self->made_files = g_ptr_array_new_with_free_func(g_free);
    self->made_directories = g_ptr_array_new_with_free_func(g_free);
    return &self->storage;
}

static gboolean
fail_to_create(const char *path, GError **error)
{
    return mh_fail(error, MH_ERROR_USAGE, "cannot create the directory %s: %s", path, g_strerror(errno));
}

static gboolean
check_takes_a_dump(const Directory *self, GError **error)
{
    const char *path = self->storage.location;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    if (!list_directory(self, ".", entries, entries, error))
        return FALSE;
    if (entries->len > 0)
        return mh_fail(error, MH_ERROR_USAGE, "%s is not empty (it holds %s). Name a new or an empty directory", path,
                       (const char *)entries->pdata[0]);
    if (faccessat(self->root, ".", W_OK, AT_EACCESS) != 0)
        return mh_fail(error, MH_ERROR_USAGE, "cannot write to %s: %s", path, g_strerror(errno));
    return TRUE;
}

MhStorage *
mh_directory_new_for_writing(const char *path, GError **error)
{
    gboolean is_new = !g_file_test(path, G_FILE_TEST_EXISTS);
    if (is_new && g_mkdir_with_parents(path, S_IRWXU) != 0) {
        fail_to_create(path, error);
        return NULL;
    }
    g_autoptr(MhStorage) storage = mh_directory_new_for_reading(path, error);
    if (storage == NULL)
        return NULL;
    Directory *self = (Directory *)storage;
    self->made_root = is_new;
    return check_takes_a_dump(self, error) ? g_steal_pointer(&storage) : NULL;
}

/* `path`, or the nearest of its parents that is not plainly absent. A dangling link is in the way, so it counts. */
static char *
find_nearest_entry(const char *path)
{
    char *nearest = g_strdup(path);
    struct stat status;
    while (lstat(nearest, &status) != 0 && errno == ENOENT && strcmp(nearest, ".") != 0) {
        g_autofree char *absent = nearest;
        nearest = g_path_get_dirname(absent);
    }
    return nearest;
}

gboolean
mh_directory_probe(const char *path, guint64 *free_bytes, GError **error)
{
    g_autofree char *nearest = find_nearest_entry(path);
    struct statvfs space;
    /* Some network file systems report no size at all. */
    if (statvfs(nearest, &space) == 0 && space.f_blocks > 0)
        *free_bytes = (guint64)space.f_bavail * space.f_frsize;

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return faccessat(AT_FDCWD, nearest, W_OK | X_OK, AT_EACCESS) == 0 || fail_to_create(path, error);
    g_autoptr(MhStorage) storage = mh_directory_new_for_reading(path, error);
    return storage != NULL && check_takes_a_dump((const Directory *)storage, error);
}
