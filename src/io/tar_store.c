/* The storage driver for a saved tar file, which can only be read. Its files are read where they lie. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "myhaul/base/mutex.h"
#include "myhaul/io/store.h"
#include "myhaul/io/tar.h"

typedef struct {
    guint64 offset;
    guint64 size;
} Extent;

typedef struct {
    int fd;
    GHashTable *extents; /* by path */
} Index;

static void
index_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    Index *index = data;
    close(index->fd);
    g_hash_table_unref(index->extents);
}

typedef struct {
    MhSource source;
    int fd;
    Extent left;
} Slice;

static gssize
slice_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    Slice *self = (Slice *)source;
    gssize length = pread(self->fd, buffer, MIN(size, self->left.size), (off_t)self->left.offset);
    if (length < 0) {
        mh_fail_errno(error, errno, "cannot read it");
        return -1;
    }
    self->left = (Extent){ .offset = self->left.offset + (guint64)length, .size = self->left.size - (guint64)length };
    return length;
}

static gboolean
check_rest_is_padding(MhSource *rest, GError **error)
{
    char block[MH_TAR_BLOCK];
    for (gssize length = 0; (length = rest->read(rest, block, sizeof block, error)) != 0;)
        if (length < 0 || block[0] != '\0' || memcmp(block, block + 1, (gsize)length - 1) != 0)
            return length > 0 && mh_fail(error, MH_ERROR_DAMAGED, "something follows its end, perhaps a second dump");
    return TRUE;
}

static gboolean
read_index(Index *index, GError **error)
{
    Slice file = { .source.read = slice_read, .fd = index->fd, .left.size = G_MAXINT64 };
    g_auto(MhTarMember) member = { 0 };
    while (mh_tar_read_header(&member, &file.source, error)) {
        if (member.path == NULL)
            return check_rest_is_padding(&file.source, error);
        const Extent own = { .offset = file.left.offset, .size = member.size };
        const Extent *extent = member.is_file            ? &own
                               : member.original != NULL ? g_hash_table_lookup(index->extents, member.original)
                                                         : NULL;
        if (extent != NULL)
            g_hash_table_insert(index->extents, g_strdup(member.path), g_memdup2(extent, sizeof *extent));
        file.left.offset += member.size + mh_tar_padding(member.size);
    }
    return FALSE;
}

/* The directories that all files lie in, such as "./" or "backups/monday/". */
static char *
find_common_prefix(GHashTable *extents)
{
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(extents, NULL);
    gsize length = paths[0] != NULL ? strlen(paths[0]) : 0;
    for (const char **path = paths; *path != NULL; path++)
        while (length > 0 && (paths[0][length - 1] != '/' || strncmp(*path, paths[0], length) != 0))
            length--;
    return g_strndup(paths[0] != NULL ? paths[0] : "", length);
}

typedef struct {
    MhStore store;
    Index *index;
    char *prefix;
} Tar;

static MhSource *
tar_open_file(MhStore *store, const char *path, GError **error)
{
    const Tar *self = (const Tar *)store;
    g_autofree char *member = g_strconcat(self->prefix, path, NULL);
    const Extent *extent = g_hash_table_lookup(self->index->extents, member);
    if (extent == NULL) {
        mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
        return NULL;
    }
    return g_memdup2(&(Slice){ .source.read = slice_read, .fd = self->index->fd, .left = *extent }, sizeof(Slice));
}

static GPtrArray *
tar_list_files(MhStore *store, G_GNUC_UNUSED GError **error)
{
    const Tar *self = (const Tar *)store;
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(self->index->extents, NULL);
    for (const char **path = paths; *path != NULL; path++)
        if (g_str_has_prefix(*path, self->prefix))
            g_ptr_array_add(found, g_strdup(*path + strlen(self->prefix)));
    return found;
}

static GPtrArray *
tar_list_folders(MhStore *store, GError **error)
{
    g_autoptr(GPtrArray) paths = tar_list_files(store, error);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++)
        if (strchr(paths->pdata[i], '/') != NULL && g_hash_table_add(seen, g_strdelimit(paths->pdata[i], "/", '\0')))
            g_ptr_array_add(folders, g_strdup(paths->pdata[i]));
    return folders;
}

static gboolean
tar_exists(G_GNUC_UNUSED MhStore *store)
{
    return TRUE;
}

static MhStore *
tar_enter(MhStore *store, const char *folder, G_GNUC_UNUSED gboolean is_new, G_GNUC_UNUSED GError **error)
{
    const Tar *parent = (const Tar *)store;
    g_autofree char *location = g_build_filename(store->location, folder, NULL);
    Tar *self = mh_store_alloc(sizeof *self, store, location);
    self->index = g_atomic_rc_box_acquire(parent->index);
    self->prefix = folder != NULL ? g_strconcat(parent->prefix, folder, "/", NULL) : g_strdup(parent->prefix);
    return &self->store;
}

static void
tar_clear(MhStore *store)
{
    mh_box_release(((Tar *)store)->index, index_clear);
    g_free(((Tar *)store)->prefix);
}

MhStore *
mh_tar_store_new(const char *path, GError **error)
{
    static const MhStore operations = { .exists = tar_exists,
                                        .list_folders = tar_list_folders,
                                        .enter = tar_enter,
                                        .clear = tar_clear,
                                        .list_files = tar_list_files,
                                        .open_file = tar_open_file };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        mh_fail(error, MH_ERROR_USAGE, "cannot open %s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(MhStore) store = mh_store_alloc(sizeof(Tar), &operations, path);
    Tar *self = (Tar *)store;
    self->index = g_atomic_rc_box_new(Index);
    *self->index = (Index){ .fd = fd, .extents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    if (!read_index(self->index, error)) {
        mh_fail_while(error, "the file %s, read as a tar archive", path);
        return NULL;
    }
    self->prefix = find_common_prefix(self->index->extents);
    return g_steal_pointer(&store);
}
