#include <unistd.h>

#include "building.h"
#include "myhaul/io/scratch.h"

/* Of packed entries. Each part leaves a leaf partly empty, and costs a job. */
#define SMALLEST_PART ((guint64)1024 * 1024)
/* So that the threads end at about the same time. */
#define PARTS_PER_THREAD 2

typedef struct {
    MhIndexBuild *index;
    guint place; /* among its chains, and among its sorter's parts */
    guint first_run;
    guint run_count; /* if not 0, the entries come from runs that are loose */
} Part;

static void
free_chain(gpointer chain)
{
    if (chain != NULL)
        mh_chain_free(chain);
}

MhBuilder *
mh_builder_new(const MhBuildPlan *plan, GError **error)
{
    g_autoptr(MhBuilder) self = g_new0(MhBuilder, 1);
    self->plan = *plan;
    self->parts = g_array_new(FALSE, FALSE, sizeof(Part));
    self->runs = g_ptr_array_new_with_free_func(free_chain);
    pthread_mutex_init(&self->lock, NULL);
    self->fd = mh_scratch_open(plan->directory, error);
    if (self->fd < 0)
        return NULL;
    self->space = mh_space_new(plan->tablespace, self->fd, error);
    if (self->space == NULL)
        return NULL;
    self->layout = mh_table_layout_new(plan, error);
    if (self->layout == NULL)
        return NULL;
    self->indexes = g_new0(MhIndexBuild, self->layout->index_count);
    for (guint i = 0; i < self->layout->index_count; i++) {
        self->indexes[i].sorter = mh_sorter_new(plan->spill, plan->cancellable);
        self->indexes[i].chains = g_ptr_array_new_with_free_func(free_chain);
        if (!mh_tree_root_init(&self->indexes[i].root, &self->layout->indexes[i], self->space, error))
            return NULL;
    }
    return g_steal_pointer(&self);
}

static void
clear_index(MhIndexBuild *index)
{
    g_clear_pointer(&index->sorter, mh_sorter_free);
    g_clear_pointer(&index->chains, g_ptr_array_unref);
}

void
mh_builder_free(MhBuilder *self)
{
    for (guint i = 0; self->indexes != NULL && i < self->layout->index_count; i++)
        clear_index(&self->indexes[i]);
    g_ptr_array_unref(self->runs);
    g_array_unref(self->parts);
    g_free(self->indexes);
    g_clear_pointer(&self->layout, mh_table_layout_free);
    g_clear_pointer(&self->space, mh_space_free);
    if (self->fd >= 0)
        close(self->fd);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

gboolean
mh_builder_fail_unsorted(MhBuilder *self, GError **error)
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
add_part(MhBuilder *self, Part part)
{
    part.place = part.index->chains->len;
    g_ptr_array_add(part.index->chains, NULL);
    g_array_append_val(self->parts, part);
}

static guint64
loose_size(const MhBuilder *self, guint run)
{
    const MhStretch *entries = mh_chain_loose_entries(self->runs->pdata[run]);
    return entries != NULL ? entries->length : 0;
}

/* A run with leaves is a chain of the index as it is. Loose ones that are neighbours form parts. */
static void
place_runs(MhBuilder *self, guint64 part_size)
{
    for (guint run = 0; run < self->runs->len;) {
        Part part = { .index = &self->indexes[0], .first_run = run };
        for (guint64 size = 0; size < part_size && run < self->runs->len && loose_size(self, run) > 0; run++)
            size += loose_size(self, run);
        part.run_count = run - part.first_run;
        if (part.run_count > 0)
            add_part(self, part);
        else
            g_ptr_array_add(part.index->chains, g_steal_pointer(&self->runs->pdata[run++]));
    }
}

static guint64
choose_part_size(const MhBuilder *self)
{
    guint64 size = 0;
    for (guint i = 0; i < self->runs->len; i++)
        size += loose_size(self, i);
    for (guint i = 0; i < self->layout->index_count; i++)
        size += mh_sorter_size(self->indexes[i].sorter);
    return MAX(self->plan.threads > 1 ? size / PARTS_PER_THREAD / self->plan.threads : size, SMALLEST_PART);
}

gboolean
mh_builder_join(MhBuilder *self, GError **error)
{
    g_ptr_array_sort(self->runs, mh_chain_compare);
    for (guint i = 1; i < self->runs->len; i++)
        if (!mh_chain_follows(self->runs->pdata[i], self->runs->pdata[i - 1]))
            return mh_builder_fail_unsorted(self, error);
    guint64 part_size = choose_part_size(self);
    place_runs(self, part_size);
    for (MhIndexBuild *index = self->indexes; index < self->indexes + self->layout->index_count; index++) {
        guint parts = (guint)((mh_sorter_size(index->sorter) + part_size - 1) / part_size);
        if (!mh_sorter_cut(index->sorter, parts, error))
            return FALSE;
        for (guint i = 0; i < mh_sorter_part_count(index->sorter); i++)
            add_part(self, (Part){ .index = index });
    }
    return TRUE;
}

guint
mh_builder_part_count(const MhBuilder *self)
{
    return self->parts->len;
}

static gboolean
add_to_chain(gpointer chain, const MhIndexEntry *entry, GError **error)
{
    return mh_chain_add(chain, entry, error);
}

gboolean
mh_builder_finish_part(MhBuilder *self, guint number, GError **error)
{
    const Part *part = &g_array_index(self->parts, Part, number);
    const MhIndexBuild *index = part->index;
    MhChain *chain = mh_chain_new(&index->root, self->plan.spill, index->chains->len == 1 ? CHAIN_WHOLE : CHAIN_LEAVES);
    index->chains->pdata[part->place] = chain;
    for (guint i = part->first_run; i < part->first_run + part->run_count; i++) {
        g_autoptr(MhChain) run = g_steal_pointer(&self->runs->pdata[i]);
        if (!mh_stretch_scan(mh_chain_loose_entries(run), add_to_chain, chain, self->plan.cancellable, error))
            return FALSE;
    }
    if (part->run_count == 0 && !mh_sorter_drain(index->sorter, part->place, add_to_chain, chain, error))
        return FALSE;
    return mh_chain_finish(chain, error);
}

guint
mh_builder_index_count(const MhBuilder *self)
{
    return self->layout->index_count;
}

gboolean
mh_builder_finish_index(MhBuilder *self, guint number, GError **error)
{
    MhIndexBuild *index = &self->indexes[number];
    guint64 count = 0;
    for (guint i = 0; i < index->chains->len; i++)
        count += index->chains->pdata[i] != NULL ? mh_chain_count(index->chains->pdata[i]) : 0;
    if (count != self->rows)
        return mh_fail(error, MH_ERROR_FAILED, "the sort for index %s has lost entries", index->root.index->name);
    if (!mh_chains_stitch(index->chains, self->plan.cancellable, error))
        return FALSE;
    clear_index(index);
    return TRUE;
}

int
mh_builder_finish(MhBuilder *self, GError **error)
{
    return mh_space_finish(self->space, error) ? self->fd : -1;
}
