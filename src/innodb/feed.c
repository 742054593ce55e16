/* When its memory is used up, a feed ends all its runs, and the next rows begin new ones. */
#include "building.h"

#define FEED_MEMORY ((gsize)32 * 1024 * 1024)
#define ROWS_PER_CHECK 4096

typedef struct {
    MhBuilder *builder;
    guint64 rows;
    MhChain *chain; /* NULL if the rows are sorted */
    gsize chain_memory;
    MhEntryBatch batches[]; /* for each index */
} Run;

struct MhBuildFeed {
    MhBuilder *const *builders;
    guint count;
    Run **runs; /* for each builder, or NULL */
    MhEntryMaker *entries;
    MhPageWriter blobs;
    gsize memory;
    guint64 rows;
};

MhBuildFeed *
mh_build_feed_new(MhBuilder *const *builders, guint count)
{
    MhBuildFeed *self = g_new0(MhBuildFeed, 1);
    self->builders = builders;
    self->count = count;
    self->runs = g_new0(Run *, count);
    return self;
}

static Run *
run_new(MhBuilder *builder)
{
    Run *self = g_malloc0(sizeof *self + builder->layout->index_count * sizeof *self->batches);
    self->builder = builder;
    if (!builder->plan.sorts_rows)
        self->chain = mh_chain_new(&builder->indexes[0].root, builder->plan.spill, CHAIN_RUN);
    return self;
}

static void
run_free(Run *self)
{
    for (guint i = 0; i < self->builder->layout->index_count; i++)
        mh_entry_batch_clear(&self->batches[i]);
    g_clear_pointer(&self->chain, mh_chain_free);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

void
mh_build_feed_free(MhBuildFeed *self)
{
    for (guint i = 0; i < self->count; i++)
        g_clear_pointer(&self->runs[i], run_free);
    mh_page_writer_clear(&self->blobs);
    g_clear_pointer(&self->entries, mh_entry_maker_free);
    g_free(self->runs);
    g_free(self);
}

static gboolean
end_run(Run *self, GError **error)
{
    MhBuilder *builder = self->builder;
    if (self->chain != NULL && !mh_chain_finish(self->chain, error))
        return FALSE;
    for (guint i = 0; i < builder->layout->index_count; i++) {
        if (!mh_sorter_add(builder->indexes[i].sorter, &self->batches[i], error))
            return FALSE;
        mh_entry_batch_clear(&self->batches[i]);
    }
    MH_LOCK_SCOPE(&builder->lock);
    if (self->chain != NULL)
        g_ptr_array_add(builder->runs, g_steal_pointer(&self->chain));
    builder->rows += self->rows;
    return TRUE;
}

static gboolean
end_runs(MhBuildFeed *self, GError **error)
{
    self->memory = 0;
    for (guint i = 0; i < self->count; i++) {
        g_autoptr(Run) run = g_steal_pointer(&self->runs[i]);
        if (run != NULL && !end_run(run, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
finish_blobs(MhBuildFeed *self, GError **error)
{
    return self->blobs.buffered_count == 0 || mh_page_writer_finish(&self->blobs, error);
}

/* One writer serves all the builders in turn. */
static gboolean
send_blobs_to(MhBuildFeed *self, const MhBuilder *builder, GError **error)
{
    if (!finish_blobs(self, error))
        return FALSE;
    self->blobs.space = builder->space;
    self->blobs.segment = builder->indexes[0].root.leaves;
    return TRUE;
}

static gboolean
add_to_chain(MhBuildFeed *self, Run *run, const MhIndexEntry *entry, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!mh_chain_add(run->chain, entry, &failure))
        return mh_chain_is_disordered(run->chain) ? mh_builder_fail_unsorted(run->builder, error)
                                                  : mh_propagate(&failure, error);
    self->memory -= run->chain_memory;
    run->chain_memory = mh_chain_memory(run->chain);
    self->memory += run->chain_memory;
    return TRUE;
}

gboolean
mh_build_feed_add(MhBuildFeed *self, guint builder, const MhValue *row, guint64 id, GError **error)
{
    MhBuilder *target = self->builders[builder];
    const MhTableLayout *layout = target->layout;
    if (self->rows++ % ROWS_PER_CHECK == 0 && g_cancellable_set_error_if_cancelled(target->plan.cancellable, error))
        return FALSE;
    if (G_UNLIKELY(self->entries == NULL))
        self->entries = mh_entry_maker_new(layout, &self->blobs);
    if (self->blobs.space != target->space && !send_blobs_to(self, target, error))
        return FALSE;
    if (!mh_entry_maker_set_row(self->entries, row, id, error))
        return FALSE;
    if (G_UNLIKELY(self->runs[builder] == NULL))
        self->runs[builder] = run_new(target);
    Run *run = self->runs[builder];
    for (guint i = 0; i < layout->index_count; i++) {
        MhIndexEntry entry;
        if (!mh_entry_maker_make(self->entries, &layout->indexes[i], &entry, error))
            return FALSE;
        if (i > 0 || run->chain == NULL)
            self->memory += mh_entry_batch_add(&run->batches[i], &entry) + SORT_BYTES_PER_ENTRY;
        else if (!add_to_chain(self, run, &entry, error))
            return FALSE;
    }
    run->rows++;
    return self->memory < FEED_MEMORY || end_runs(self, error);
}

gboolean
mh_build_feed_finish(MhBuildFeed *self, GError **error)
{
    if (!finish_blobs(self, error))
        return FALSE;
    return end_runs(self, error);
}
