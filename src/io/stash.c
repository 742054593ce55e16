/* A group mostly has a scratch file to itself, because closing one drops its pages unwritten, while many file systems
 * write a range out before they make a hole of it. */
#include "myhaul/io/stash.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "myhaul/base/mutex.h"
#include "myhaul/io/scratch.h"

#define MOST_SCRATCH_FILES 128
/* Only whole blocks can become holes. */
#define BLOCK_SIZE ((guint64)4096)
/* What is left to others: this much, or this fraction of a small disk. */
#define RESERVE ((guint64)1024 * 1024 * 1024)
#define RESERVES_PER_DISK 20

/* An atomic box. */
typedef struct {
    int fd;
    guint slot;
    /* Under the stash's lock. */
    guint64 end;
    guint pieces;
} Scratch;

typedef struct {
    Scratch *scratch;
    guint64 offset;
    guint64 size;
} Piece;

typedef struct {
    MhStorage storage;
    MhStorage *origin;
    int directory;
    pthread_mutex_t lock;
    Scratch *slots[MOST_SCRATCH_FILES]; /* those that have pieces, which own them */
    GHashTable *pieces;                 /* by path */
} Stash;

typedef struct {
    MhSource source;
    int fd;
    guint64 offset;
    guint64 left;
} PieceSource;

static void
scratch_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    close(((Scratch *)data)->fd);
}

static void
piece_free(gpointer data)
{
    mh_box_release(((Piece *)data)->scratch, scratch_clear);
    g_free(data);
}

static guint64
whole_blocks(guint64 size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

static gssize
read_piece(MhSource *source, void *buffer, gsize size, GError **error)
{
    PieceSource *self = (PieceSource *)source;
    gsize length = (gsize)MIN(size, self->left);
    if (!mh_scratch_read(self->fd, self->offset, buffer, length, error))
        return -1;
    self->offset += length;
    self->left -= length;
    return (gssize)length;
}

static MhSource *
open_piece(Stash *self, const char *path)
{
    MH_LOCK_SCOPE(&self->lock);
    const Piece *piece = g_hash_table_lookup(self->pieces, path);
    if (piece == NULL)
        return NULL;
    PieceSource *source = g_new(PieceSource, 1);
    *source = (PieceSource){
        .source.read = read_piece, .fd = piece->scratch->fd, .offset = piece->offset, .left = piece->size
    };
    return &source->source;
}

static MhSource *
stash_open(MhStorage *storage, const char *path, GError **error)
{
    Stash *self = (Stash *)storage;
    MhSource *source = open_piece(self, path);
    if (source != NULL)
        return source;
    if (self->origin != NULL)
        return self->origin->open(self->origin, path, error);
    mh_fail(error, MH_ERROR_DAMAGED, "it is missing");
    return NULL;
}

static void
stash_free(MhStorage *storage)
{
    Stash *self = (Stash *)storage;
    g_hash_table_unref(self->pieces);
    pthread_mutex_destroy(&self->lock);
    close(self->directory);
    g_free(storage->location);
    g_free(self);
}

MhStorage *
mh_stash_new(const char *directory, MhStorage *origin, GError **error)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        mh_fail_errno(error, errno, "cannot open %s", directory);
        return NULL;
    }
    Stash *self = g_new(Stash, 1);
    *self = (Stash){ .storage = { .location = g_strdup(origin != NULL ? origin->location : directory),
                                  .keys = origin != NULL && origin->keys != NULL ? mh_keys_ref(origin->keys) : NULL,
                                  .open = stash_open,
                                  .free = stash_free },
                     .origin = origin,
                     .directory = fd,
                     .pieces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, piece_free) };
    pthread_mutex_init(&self->lock, NULL);
    return &self->storage;
}

static gboolean
check_room(const Stash *self, guint64 size, GError **error)
{
    struct statvfs disk;
    if (fstatvfs(self->directory, &disk) != 0 || disk.f_blocks == 0)
        return TRUE;
    guint64 reserve = MIN(RESERVE, (guint64)disk.f_blocks * disk.f_frsize / RESERVES_PER_DISK);
    return (guint64)disk.f_bavail * disk.f_frsize >= size + reserve ||
           mh_fail(error, MH_ERROR_FAILED, "the disk is nearly full");
}

static gboolean
has_piece(Stash *self, const char *path)
{
    MH_LOCK_SCOPE(&self->lock);
    return g_hash_table_contains(self->pieces, path);
}

static Piece *
add_piece(Stash *self, guint slot, const char *path, guint64 size, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    Scratch *scratch = self->slots[slot];
    if (scratch != NULL) {
        g_atomic_rc_box_acquire(scratch);
    } else {
        int fd = mh_scratch_open(self->directory, error);
        if (fd < 0)
            return NULL;
        scratch = self->slots[slot] = g_atomic_rc_box_new(Scratch);
        *scratch = (Scratch){ .fd = fd, .slot = slot };
    }
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){ .scratch = scratch, .offset = scratch->end, .size = size };
    scratch->end += whole_blocks(size);
    scratch->pieces++;
    g_hash_table_insert(self->pieces, g_strdup(path), piece);
    return piece;
}

gboolean
mh_stash_add(MhStorage *stash, const char *group, const char *path, GBytes *content, GError **error)
{
    Stash *self = (Stash *)stash;
    gsize size = 0;
    const void *data = g_bytes_get_data(content, &size);
    if (has_piece(self, path))
        return TRUE;
    if (!check_room(self, size, error))
        return FALSE;
    const Piece *piece = add_piece(self, g_str_hash(group) % MOST_SCRATCH_FILES, path, size, error);
    if (piece == NULL)
        return FALSE;
    if (mh_scratch_write(piece->scratch->fd, piece->offset, data, size, error))
        return TRUE;
    mh_stash_release(stash, &path, 1);
    return FALSE;
}

static GPtrArray *
take_pieces(Stash *self, const char *const *paths, guint count)
{
    GPtrArray *taken = g_ptr_array_new_with_free_func(piece_free);
    MH_LOCK_SCOPE(&self->lock);
    for (guint i = 0; i < count; i++) {
        g_autofree char *key = NULL;
        Piece *piece = NULL;
        if (!g_hash_table_steal_extended(self->pieces, paths[i], (gpointer *)&key, (gpointer *)&piece))
            continue;
        g_ptr_array_add(taken, piece);
        if (--piece->scratch->pieces == 0)
            self->slots[piece->scratch->slot] = NULL;
    }
    return taken;
}

static gboolean
stays_open(Stash *self, const Scratch *scratch)
{
    MH_LOCK_SCOPE(&self->lock);
    return scratch->pieces > 0;
}

void
mh_stash_release(MhStorage *stash, const char *const *paths, guint count)
{
    Stash *self = (Stash *)stash;
    if (self == NULL)
        return;
    g_autoptr(GPtrArray) taken = take_pieces(self, paths, count);
    MH_FOREACH (const Piece, piece, taken)
        if (stays_open(self, piece->scratch))
            (void)fallocate(piece->scratch->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)piece->offset,
                            (off_t)whole_blocks(piece->size));
}
