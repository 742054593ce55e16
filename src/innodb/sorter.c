/* Each batch becomes a sorted run, with marks where some of its entries begin. The keys at a sample of all marks give
 * the splitters between the parts. A part finds its slice of each run by bisecting the marks, and merges those. */
#include "sorter.h"

#include "merge.h"
#include "myhaul/base/mutex.h"

#define MARKS_PER_RUN 512
#define CLOSEST_MARKS 2048
#define SAMPLES_PER_PART 128
/* Finding a slice costs about as much as merging so many bytes. */
#define SMALLEST_SLICE 8192
#define PROBE_BLOCK 256
#define SEARCH_BLOCK ((gsize)8 * 1024)

typedef struct {
    MhStretch stretch;
    guint32 *marks;
    guint mark_count;
} Run;

struct MhSorter {
    MhSpill *spill;
    GCancellable *cancellable;
    GPtrArray *splitters; /* GBytes: the first key of each part but the first */

    pthread_mutex_t lock;
    GArray *runs;
    guint64 size;
};

MhSorter *
mh_sorter_new(MhSpill *spill, GCancellable *cancellable)
{
    MhSorter *self = g_new0(MhSorter, 1);
    self->spill = spill;
    self->cancellable = cancellable;
    self->splitters = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    self->runs = g_array_new(FALSE, FALSE, sizeof(Run));
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

static const Run *
run_at(const MhSorter *self, guint number)
{
    return &g_array_index(self->runs, Run, number);
}

void
mh_sorter_free(MhSorter *self)
{
    for (guint i = 0; i < self->runs->len; i++) {
        mh_stretch_release(&run_at(self, i)->stretch, self->spill);
        g_free(run_at(self, i)->marks);
    }
    pthread_mutex_destroy(&self->lock);
    g_array_unref(self->runs);
    g_ptr_array_unref(self->splitters);
    g_free(self);
}

static gboolean
write_run(Run *run, const MhEntryBatch *batch, GError **error)
{
    g_autofree MhSortItem *items = g_malloc_n(batch->count, SORT_BYTES_PER_ENTRY);
    mh_entry_batch_sort(batch, items);
    g_auto(MhStretchWriter) writer = { .stretch = run->stretch };
    gsize spacing = MAX(batch->length / MARKS_PER_RUN, CLOSEST_MARKS);
    run->marks = g_new(guint32, batch->length / spacing + 1);
    for (gsize i = 0; i < batch->count; i++) {
        MhIndexEntry entry;
        mh_sort_item_prefetch(&items[MIN(i + PREFETCHED_ITEMS, batch->count - 1)]);
        if (writer.written + writer.used >= run->mark_count * spacing)
            run->marks[run->mark_count++] = (guint32)(writer.written + writer.used);
        mh_entry_unpack(items[i].packed, &entry);
        if (!mh_stretch_writer_add(&writer, &entry, error))
            return FALSE;
    }
    return mh_stretch_writer_flush(&writer, error);
}

gboolean
mh_sorter_add(MhSorter *self, const MhEntryBatch *batch, GError **error)
{
    if (batch->count == 0)
        return TRUE;
    Run run = { .stretch = mh_stretch_reserve(self->spill, batch->length) };
    gboolean is_written = write_run(&run, batch, error);
    MH_LOCK_SCOPE(&self->lock);
    g_array_append_val(self->runs, run);
    self->size += batch->length;
    return is_written;
}

guint64
mh_sorter_size(const MhSorter *self)
{
    return self->size;
}

static MhEntryCursor
cursor_at(const Run *run, guint mark, gsize block_size)
{
    return (MhEntryCursor){ .rest = mh_stretch_slice(&run->stretch, run->marks[mark], run->stretch.length),
                            .block_size = block_size };
}

static GBytes *
read_key(const Run *run, guint mark, GError **error)
{
    g_auto(MhEntryCursor) cursor = cursor_at(run, mark, PROBE_BLOCK);
    MhIndexEntry entry;
    return mh_entry_cursor_next(&cursor, &entry, error) ? g_bytes_new(entry.key, entry.key_length) : NULL;
}

static int
compare_with(const guint8 *key, gsize length, GBytes *other)
{
    return mh_compare_keys(key, length, g_bytes_get_data(other, NULL), g_bytes_get_size(other));
}

static int
compare_samples(gconstpointer a, gconstpointer b)
{
    GBytes *one = *(GBytes *const *)a;
    return compare_with(g_bytes_get_data(one, NULL), g_bytes_get_size(one), *(GBytes *const *)b);
}

/* One from each of `count` equal shares of all runs. Its place in the share varies, since the runs are much alike. */
static GPtrArray *
take_samples(const MhSorter *self, guint count, GError **error)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new_full(count, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    guint64 share = self->size / count;
    const Run *run = run_at(self, 0);
    guint64 run_start = 0;
    for (guint i = 0; i < count; i++) {
        guint64 at = i * share + (guint64)(g_rand_double(random) * (double)(share - 1));
        for (; at >= run_start + run->stretch.length; run++)
            run_start += run->stretch.length;
        GBytes *key = read_key(run, (guint)((at - run_start) * run->mark_count / run->stretch.length), error);
        if (key == NULL)
            return NULL;
        g_ptr_array_add(samples, key);
    }
    g_ptr_array_sort(samples, compare_samples);
    return g_steal_pointer(&samples);
}

gboolean
mh_sorter_cut(MhSorter *self, guint most_parts, GError **error)
{
    guint parts = (guint)MIN(most_parts, self->size / MAX(self->runs->len, 1) / SMALLEST_SLICE);
    if (parts < 2)
        return TRUE;
    g_autoptr(GPtrArray) samples = take_samples(self, parts * SAMPLES_PER_PART, error);
    if (samples == NULL)
        return FALSE;
    /* A splitter is a key, and above a key of the part before it. So no part is empty. */
    GBytes *last = samples->pdata[0];
    for (gsize i = SAMPLES_PER_PART; i < samples->len; i += SAMPLES_PER_PART) {
        if (!g_bytes_equal(last, samples->pdata[i]))
            g_ptr_array_add(self->splitters, g_bytes_ref(samples->pdata[i]));
        last = samples->pdata[i];
    }
    return TRUE;
}

guint
mh_sorter_part_count(const MhSorter *self)
{
    return self->runs->len > 0 ? self->splitters->len + 1 : 0;
}

/* Finds the first entry of the run that is not below `key`, or else its end. */
static gboolean
find_key(const Run *run, GBytes *key, guint64 *offset, GError **error)
{
    guint below = 0;
    for (guint above = run->mark_count; above - below > 1;) {
        guint middle = (below + above) / 2;
        g_autoptr(GBytes) found = read_key(run, middle, error);
        if (found == NULL)
            return FALSE;
        if (compare_samples(&found, &key) < 0)
            below = middle;
        else
            above = middle;
    }
    g_auto(MhEntryCursor) cursor = cursor_at(run, below, SEARCH_BLOCK);
    for (;;) {
        MhIndexEntry entry;
        *offset = run->stretch.length - mh_entry_cursor_left(&cursor);
        if (*offset == run->stretch.length)
            return TRUE;
        if (!mh_entry_cursor_next(&cursor, &entry, error))
            return FALSE;
        if (compare_with(entry.key, entry.key_length, key) >= 0)
            return TRUE;
    }
}

gboolean
mh_sorter_drain(const MhSorter *self, guint part, MhEntryFunc take, gpointer data, GError **error)
{
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(MhStretch));
    for (guint i = 0; i < self->runs->len; i++) {
        const Run *run = run_at(self, i);
        guint64 start = 0;
        guint64 end = run->stretch.length;
        if (part > 0 && !find_key(run, self->splitters->pdata[part - 1], &start, error))
            return FALSE;
        if (part < self->splitters->len && !find_key(run, self->splitters->pdata[part], &end, error))
            return FALSE;
        MhStretch slice = mh_stretch_slice(&run->stretch, start, end);
        if (start < end)
            g_array_append_val(slices, slice);
    }
    return mh_merge(slices, self->spill, take, data, self->cancellable, error);
}
