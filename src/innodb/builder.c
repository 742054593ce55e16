#include "myhaul/innodb/builder.h"

#include <unistd.h>

#include "myhaul/io/scratch.h"
#include "sorter.h"
#include "tree.h"

/* For one chunk's entries, of all indexes together. */
#define BATCH_MEMORY ((gsize)32 * 1024 * 1024)
#define ROWS_PER_CHECK 4096

typedef struct {
    MhTreeRoot root;
    MhSorter *sorter;
} Index;

/* The ends of the leaves that a chunk has written. */
typedef struct {
    guint32 page_count;
    guint32 first_page;
    guint32 last_page;
    GString *first_key;
    GString *last_key;
} LeafRun;

struct MhBuilder {
    MhBuildPlan plan;
    int fd;
    MhSpill spill;
    MhTableLayout *layout;
    MhSpace *space;
    Index *indexes;
    LeafRun *leaf_runs;
    atomic_ullong rows;
    atomic_bool needs_sorting;
};

typedef struct {
    GString *entries;
    gsize count;
} Batch;

/* The work on one chunk. */
typedef struct {
    MhBuilder *builder;
    guint number;
    MhPageWriter blobs;
    MhEntryMaker *entries;
    MhTree *leaves; /* NULL if the rows are sorted */
    Batch *batches; /* for each index */
    gsize memory;
} ChunkBuild;

/* The work on one index. */
typedef struct {
    const MhIndex *index;
    MhTree *tree;
    GString *last_key;
    guint64 count;
} IndexBuild;

MhBuilder *
mh_builder_new(const MhBuildPlan *plan, GError **error)
{
    g_autoptr(MhBuilder) self = g_new0(MhBuilder, 1);
    self->plan = *plan;
    self->leaf_runs = g_new0(LeafRun, plan->chunks);
    self->fd = mh_scratch_open(plan->directory, error);
    self->spill.fd = self->fd >= 0 ? mh_scratch_open(plan->directory, error) : -1;
    if (self->spill.fd < 0)
        return NULL;
    self->space = mh_space_new(plan->tablespace, self->fd, error);
    if (self->space == NULL)
        return NULL;
    self->layout = mh_table_layout_new(plan, error);
    if (self->layout == NULL)
        return NULL;
    self->indexes = g_new0(Index, self->layout->index_count);
    for (guint i = 0; i < self->layout->index_count; i++) {
        self->indexes[i].sorter = mh_sorter_new(&self->spill);
        if (!mh_tree_root_init(&self->indexes[i].root, &self->layout->indexes[i], self->space, error))
            return NULL;
    }
    return g_steal_pointer(&self);
}

void
mh_builder_free(MhBuilder *self)
{
    for (guint i = 0; i < self->plan.chunks; i++) {
        g_clear_pointer(&self->leaf_runs[i].first_key, mh_string_free);
        g_clear_pointer(&self->leaf_runs[i].last_key, mh_string_free);
    }
    for (guint i = 0; self->indexes != NULL && i < self->layout->index_count; i++)
        g_clear_pointer(&self->indexes[i].sorter, mh_sorter_free);
    g_free(self->leaf_runs);
    g_free(self->indexes);
    g_clear_pointer(&self->layout, mh_table_layout_free);
    g_clear_pointer(&self->space, mh_space_free);
    if (self->fd >= 0)
        close(self->fd);
    if (self->spill.fd >= 0)
        close(self->spill.fd);
    g_free(self);
}

/* Whether the entry comes after the key that `last` holds, which it then replaces. */
static inline gboolean
follows(const MhIndexEntry *entry, GString *last)
{
    const guint8 *key = (const guint8 *)last->str;
    guint length = entry->unique_length > 0 ? entry->unique_length : entry->key_length;
    gboolean is_after = mh_compare_keys(key, MIN(last->len, length), entry->key, length) < 0;
    last->len = 0;
    mh_string_advance(
        last, mh_copy_short(mh_string_reserve(last, entry->key_length), (const char *)entry->key, entry->key_length));
    return is_after;
}

static gboolean
fail_unsorted(MhBuilder *self, GError **error)
{
    atomic_store(&self->needs_sorting, TRUE);
    return mh_fail(error, MH_ERROR_FAILED, "its rows are not in the order of its key");
}

gboolean
mh_builder_needs_sorting(const MhBuilder *self)
{
    return atomic_load(&self->needs_sorting);
}

static void
add_to_batch(ChunkBuild *self, guint index, const MhIndexEntry *entry)
{
    Batch *batch = &self->batches[index];
    if (G_UNLIKELY(batch->entries == NULL))
        batch->entries = g_string_new(NULL);
    self->memory += mh_entry_pack(entry, batch->entries) + SORT_BYTES_PER_ENTRY;
    batch->count++;
}

static gboolean
flush_batches(ChunkBuild *self, GError **error)
{
    self->memory = 0;
    for (guint i = 0; i < self->builder->layout->index_count; i++) {
        Batch *batch = &self->batches[i];
        if (!mh_sorter_add(self->builder->indexes[i].sorter, batch->entries, batch->count, error))
            return FALSE;
        /* Freed, since the next rows may fill another index's batch. */
        g_clear_pointer(&batch->entries, mh_string_free);
        batch->count = 0;
    }
    return TRUE;
}

static gboolean
add_node_pointer(gpointer data, MhRecord pointer, G_GNUC_UNUSED GError **error)
{
    ChunkBuild *self = data;
    LeafRun *run = &self->builder->leaf_runs[self->number];
    run->last_page = (guint32)mh_get(pointer.start + pointer.size - 4, 4);
    if (run->page_count == 0)
        run->first_page = run->last_page;
    guint8 position[8];
    mh_put(position, sizeof position, (guint64)self->number << 32 | run->page_count++);
    add_to_batch(self, 0, &(MhIndexEntry){ .record = pointer, .key = position, .key_length = sizeof position });
    return TRUE;
}

static gboolean
add_to_leaves(ChunkBuild *self, const MhIndexEntry *entry, GError **error)
{
    LeafRun *run = &self->builder->leaf_runs[self->number];
    if (G_UNLIKELY(run->last_key == NULL)) {
        run->first_key = g_string_new_len((const char *)entry->key, entry->key_length);
        run->last_key = g_string_new(NULL);
    }
    return follows(entry, run->last_key) ? mh_tree_add(self->leaves, entry->record, error)
                                         : fail_unsorted(self->builder, error);
}

static gboolean
add_row(ChunkBuild *self, const MhValue *row, guint64 id, GError **error)
{
    const MhTableLayout *layout = self->builder->layout;
    if (!mh_entry_maker_set_row(self->entries, row, id, error))
        return FALSE;
    for (guint i = 0; i < layout->index_count; i++) {
        MhIndexEntry entry;
        if (!mh_entry_maker_make(self->entries, &layout->indexes[i], &entry, error))
            return FALSE;
        if (i > 0 || self->leaves == NULL)
            add_to_batch(self, i, &entry);
        else if (!add_to_leaves(self, &entry, error))
            return FALSE;
    }
    return self->memory < BATCH_MEMORY || flush_batches(self, error);
}

static gboolean
add_rows(ChunkBuild *self, guint64 first_row, guint64 row_count, MhRowReader *rows, GError **error)
{
    guint64 count = 0;
    for (const MhValue *row = NULL;; count++) {
        if (!mh_row_reader_next(rows, &row, error))
            return FALSE;
        if (count % ROWS_PER_CHECK == 0 && g_cancellable_set_error_if_cancelled(self->builder->plan.cancellable, error))
            return FALSE;
        if (row == NULL)
            break;
        if (!add_row(self, row, first_row + count + 1, error))
            return FALSE;
    }
    if (count != row_count)
        return mh_fail(error, MH_ERROR_DAMAGED, "a file has more or fewer rows than the dump says");
    atomic_fetch_add(&self->builder->rows, count);
    if (self->leaves != NULL && !mh_tree_finish(self->leaves, error))
        return FALSE;
    if (!mh_page_writer_flush(&self->blobs, error))
        return FALSE;
    return flush_batches(self, error);
}

gboolean
mh_builder_add_chunk(MhBuilder *self, guint number, guint64 first_row, guint64 row_count, MhRowReader *rows,
                     GError **error)
{
    const MhTreeRoot *clustered = &self->indexes[0].root;
    ChunkBuild build = { .builder = self,
                         .number = number,
                         .blobs = { .space = self->space, .segment = clustered->leaves } };
    build.entries = mh_entry_maker_new(self->layout, &build.blobs);
    build.leaves = self->plan.sorts_rows ? NULL : mh_tree_new(clustered, FALSE, add_node_pointer, &build);
    build.batches = g_new0(Batch, self->layout->index_count);

    gboolean is_added = add_rows(&build, first_row, row_count, rows, error);

    for (guint i = 0; i < self->layout->index_count; i++)
        g_clear_pointer(&build.batches[i].entries, mh_string_free);
    g_free(build.batches);
    g_clear_pointer(&build.leaves, mh_tree_free);
    mh_entry_maker_free(build.entries);
    mh_page_writer_clear(&build.blobs);
    return is_added;
}

gboolean
mh_builder_join_chunks(MhBuilder *self, GError **error)
{
    const MhPageFile *file = mh_space_file(self->space);
    const LeafRun *left = NULL;
    for (const LeafRun *right = self->leaf_runs; right < self->leaf_runs + self->plan.chunks; right++) {
        if (right->page_count == 0)
            continue;
        const MhIndexEntry first = { .key = (const guint8 *)right->first_key->str,
                                     .key_length = (guint)right->first_key->len };
        if (left != NULL && !follows(&first, left->last_key))
            return fail_unsorted(self, error);
        if (left != NULL && !mh_page_relink(file, left->last_page, FIL_PAGE_NEXT, right->first_page, error))
            return FALSE;
        if (left != NULL && !mh_page_relink(file, right->first_page, FIL_PAGE_PREV, left->last_page, error))
            return FALSE;
        left = right;
    }
    return TRUE;
}

guint
mh_builder_index_count(const MhBuilder *self)
{
    return self->layout->index_count;
}

static gboolean
add_sorted_entry(gpointer data, const MhIndexEntry *entry, GError **error)
{
    IndexBuild *self = data;
    self->count++;
    return follows(entry, self->last_key)
               ? mh_tree_add(self->tree, entry->record, error)
               : mh_fail(error, MH_ERROR_FAILED, "two rows are equal in key %s", self->index->name);
}

gboolean
mh_builder_finish_index(MhBuilder *self, guint number, GError **error)
{
    const Index *index = &self->indexes[number];
    gboolean has_leaves = number == 0 && !self->plan.sorts_rows;
    guint64 expected = has_leaves ? 0 : atomic_load(&self->rows);
    for (guint i = 0; has_leaves && i < self->plan.chunks; i++)
        expected += self->leaf_runs[i].page_count;
    g_autoptr(MhTree) tree = mh_tree_new(&index->root, has_leaves, NULL, NULL);
    g_autoptr(GString) last_key = g_string_new(NULL);
    IndexBuild build = { .index = index->root.index, .tree = tree, .last_key = last_key };
    if (!mh_sorter_drain(index->sorter, add_sorted_entry, &build, self->plan.cancellable, error))
        return FALSE;
    if (build.count != expected)
        return mh_fail(error, MH_ERROR_FAILED, "the sort for index %s has lost entries", build.index->name);
    return mh_tree_finish(tree, error);
}

int
mh_builder_finish(MhBuilder *self, GError **error)
{
    return mh_space_finish(self->space, error) ? self->fd : -1;
}
