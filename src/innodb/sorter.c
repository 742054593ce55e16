#include "sorter.h"

#include <fcntl.h>

#include "myhaul/base/mutex.h"
#include "myhaul/io/scratch.h"

#define BLOCK_SIZE ((gsize)128 * 1024)
#define MOST_MERGED_RUNS 128

G_STATIC_ASSERT(BLOCK_SIZE >= 2 * LARGEST_PACKED_ENTRY);

typedef struct {
    guint64 offset;
    guint64 length;
} Run;

struct MhSorter {
    MhSpill *spill;
    pthread_mutex_t lock;
    GArray *runs;
};

typedef struct {
    int fd;
    guint64 offset;
    GString *block;
} Writer;

typedef struct {
    Run rest; /* not read yet */
    guint8 *block;
    gsize start;
    gsize end;
    MhIndexEntry entry;
    guint64 word;
} Reader;

MhSorter *
mh_sorter_new(MhSpill *spill)
{
    MhSorter *self = g_new0(MhSorter, 1);
    self->spill = spill;
    self->runs = g_array_new(FALSE, FALSE, sizeof(Run));
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_sorter_free(MhSorter *self)
{
    pthread_mutex_destroy(&self->lock);
    g_array_unref(self->runs);
    g_free(self);
}

static Writer
begin_run(MhSorter *self, guint64 length, GString *block)
{
    Run run = { .offset = atomic_fetch_add(&self->spill->size, length), .length = length };
    MH_LOCK_SCOPE(&self->lock);
    g_array_append_val(self->runs, run);
    return (Writer){ .fd = self->spill->fd, .offset = run.offset, .block = block };
}

static gboolean
flush(Writer *self, GError **error)
{
    gsize length = self->block->len;
    self->offset += length;
    self->block->len = 0;
    return mh_scratch_write(self->fd, self->offset - length, self->block->str, length, error);
}

static inline gboolean
write_entry(gpointer writer, const MhIndexEntry *entry, GError **error)
{
    Writer *self = writer;
    mh_entry_pack(entry, self->block);
    return self->block->len < BLOCK_SIZE || flush(self, error);
}

gboolean
mh_sorter_add(MhSorter *self, const GString *batch, gsize count, GError **error)
{
    if (count == 0)
        return TRUE;
    g_autofree MhSortItem *items = mh_batch_sort(batch, count);
    g_autoptr(GString) block = g_string_new(NULL);
    Writer writer = begin_run(self, batch->len, block);
    for (gsize i = 0; i < count; i++) {
        MhIndexEntry entry;
        __builtin_prefetch(items[MIN(i + 16, count - 1)].packed);
        mh_entry_unpack(items[i].packed, &entry);
        if (!write_entry(&writer, &entry, error))
            return FALSE;
    }
    return flush(&writer, error);
}

static gboolean
refill(Reader *self, int fd, GCancellable *cancellable, GError **error)
{
    gsize kept = self->end - self->start;
    gsize length = (gsize)MIN(BLOCK_SIZE - kept, self->rest.length);
    guint64 offset = self->rest.offset;
    memmove(self->block, self->block + self->start, kept);
    self->start = 0;
    self->end = kept + length;
    self->rest = (Run){ .offset = offset + length, .length = self->rest.length - length };
    if (g_cancellable_set_error_if_cancelled(cancellable, error))
        return FALSE;
    return mh_scratch_read(fd, offset, self->block + kept, length, error);
}

static inline gboolean
advance(Reader *self, int fd, GCancellable *cancellable, GError **error)
{
    if (G_UNLIKELY(self->end - self->start < LARGEST_PACKED_ENTRY && self->rest.length > 0) &&
        !refill(self, fd, cancellable, error))
        return FALSE;
    self->start += mh_entry_unpack(self->block + self->start, &self->entry);
    self->word = mh_entry_word(&self->entry, 0);
    return TRUE;
}

static inline gboolean
is_before(const Reader *one, const Reader *other)
{
    if (one->word != other->word)
        return one->word < other->word;
    return mh_compare_keys(one->entry.key, one->entry.key_length, other->entry.key, other->entry.key_length) < 0;
}

static inline void
sift_down(Reader **heap, guint count, guint at)
{
    Reader *moved = heap[at];
    for (guint child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Takes the first `count` runs away. */
static gboolean
merge(MhSorter *self, guint count, MhEntryFunc take, gpointer data, GCancellable *cancellable, GError **error)
{
    int fd = self->spill->fd;
    g_autofree Reader *readers = g_new(Reader, count);
    g_autofree guint8 *blocks = g_malloc0(count * BLOCK_SIZE);
    Reader *heap[MOST_MERGED_RUNS];
    for (guint i = 0; i < count; i++) {
        readers[i] = (Reader){ .rest = g_array_index(self->runs, Run, i), .block = blocks + i * BLOCK_SIZE };
        heap[i] = &readers[i];
        if (!advance(heap[i], fd, cancellable, error))
            return FALSE;
    }
    for (guint i = count / 2; i > 0; i--)
        sift_down(heap, count, i - 1);
    for (guint left = count; left > 0; sift_down(heap, left, 0)) {
        Reader *first = heap[0];
        if (!take(data, &first->entry, error))
            return FALSE;
        if (first->start == first->end && first->rest.length == 0)
            heap[0] = heap[--left];
        else if (!advance(first, fd, cancellable, error))
            return FALSE;
    }
    /* Gives the room back, where the file system can. */
    for (guint i = 0; i < count; i++) {
        Run run = g_array_index(self->runs, Run, i);
        if (run.length > BLOCK_SIZE)
            (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)run.offset, (off_t)run.length);
    }
    g_array_remove_range(self->runs, 0, count);
    return TRUE;
}

gboolean
mh_sorter_drain(MhSorter *self, MhEntryFunc take, gpointer data, GCancellable *cancellable, GError **error)
{
    while (self->runs->len > MOST_MERGED_RUNS) {
        guint count = MIN(self->runs->len - MOST_MERGED_RUNS + 1, MOST_MERGED_RUNS);
        guint64 length = 0;
        for (guint i = 0; i < count; i++)
            length += g_array_index(self->runs, Run, i).length;
        g_autoptr(GString) block = g_string_new(NULL);
        Writer writer = begin_run(self, length, block);
        if (!merge(self, count, write_entry, &writer, cancellable, error))
            return FALSE;
        if (!flush(&writer, error))
            return FALSE;
    }
    return self->runs->len == 0 || merge(self, self->runs->len, take, data, cancellable, error);
}
