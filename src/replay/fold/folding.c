#include "folding.h"

#include "counters.h"
#include "myhaul/base/bytes.h"
#include "myhaul/base/jobs.h"

static void
slice_clear(gpointer data)
{
    MhSlice *self = data;
    g_string_free(self->first, TRUE);
    g_clear_pointer(&self->pieces, g_ptr_array_unref);
}

static void
start_key(const MhFoldedTable *self, GString *key)
{
    key->len = 0;
    mh_key_append_unsigned(key, self->number, MH_TABLE_NUMBER_SIZE);
}

void
mh_folded_table_key_of(const MhFoldedTable *self, GString *key, const MhValue *row, GString *scratch)
{
    start_key(self, key);
    mh_row_key_append(self->key, key, row, scratch);
}

void
mh_folded_table_key_in(const MhFoldedTable *self, GString *key, guint slice)
{
    start_key(self, key);
    mh_key_append_unsigned(key, slice, MH_SLICE_NUMBER_SIZE);
}

static void
add_slice(MhFoldedTable *self, MhChunk *stored)
{
    MhSlice slice = { .stored = stored, .first = g_string_new(NULL) };
    start_key(self, slice.first);
    if (!self->key->is_ordered)
        mh_folded_table_key_in(self, slice.first, self->slices->len);
    else if (stored != NULL && self->slices->len > 0)
        mh_row_key_append_bound(self->key, slice.first, stored->lower);
    g_array_append_val(self->slices, slice);
}

static void
cut_into_slices(MhFoldedTable *self, const GPtrArray *chunks)
{
    for (guint i = 1; i < chunks->len; i++)
        self->key->is_ordered &= ((const MhChunk *)chunks->pdata[i])->lower != NULL;
    MH_FOREACH (MhChunk, chunk, chunks)
        add_slice(self, chunk);
    if (!self->key->is_ordered || chunks->len == 0)
        add_slice(self, NULL);
}

MhFoldedTable *
mh_folded_table_new(MhObject *object, guint number, const GPtrArray *chunks, GError **error)
{
    gboolean is_table = object->kind == MH_OBJECT_TABLE;
    g_autoptr(MhTableDef) definition = is_table ? mh_table_def_parse(object->definition, error) : NULL;
    if (is_table && definition == NULL) {
        mh_fail_while(error, "%s", object->label);
        return NULL;
    }
    MhFoldedTable *self = g_new(MhFoldedTable, 1);
    *self = (MhFoldedTable){ .object = mh_object_ref(object),
                             .number = number,
                             .slices = g_array_new(FALSE, FALSE, sizeof(MhSlice)),
                             .counter_position = is_table ? mh_counter_position(object, definition) : -1 };
    g_array_set_clear_func(self->slices, slice_clear);
    if (is_table && object->has_rows) {
        self->key = mh_row_key_new(object, definition);
        cut_into_slices(self, chunks);
    }
    return self;
}

void
mh_folded_table_free(MhFoldedTable *self)
{
    g_array_unref(self->slices);
    g_clear_pointer(&self->key, mh_row_key_free);
    mh_object_unref(self->object);
    g_free(self);
}

MhFoldedTable *
mh_folding_table_of(const MhFolding *self, MhValue key)
{
    return self->tables->pdata[mh_key_read_unsigned(key.data, MH_TABLE_NUMBER_SIZE)];
}

gboolean
mh_folding_add_patch(gpointer folding, MhValue key, MhValue value, GError **error)
{
    MhFolding *self = folding;
    MhFoldedTable *table = mh_folding_table_of(self, key);
    while (table->filling + 1 < table->slices->len &&
           mh_spilled_keys_compare(key, mh_value_of_string(mh_folded_table_slice(table, table->filling + 1)->first)) >=
               0)
        table->filling++;
    MhExtent *changes = &mh_folded_table_slice(table, table->filling)->changes;
    if (changes->start == changes->end)
        changes->start = mh_spill_file_size(self->patches);
    if (!mh_spill_file_append(self->patches, key, value, error))
        return FALSE;
    changes->end = mh_spill_file_size(self->patches);
    table->changed_bytes += value.length - sizeof(MhNetChange);
    table->largest_change = MAX(table->largest_change, value.length);
    return TRUE;
}

static gboolean
fail_for_misfit(GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "the binlog does not fit the rows of the backup");
}

gboolean
mh_folding_fail_misfit(MhFolding *self, MhMisfit misfit, guint64 image, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    if (self->misfit == MH_MISFIT_NONE) {
        self->misfit = misfit;
        self->misfit_image = image;
    }
    return fail_for_misfit(error);
}

gboolean
mh_folding_has_misfit(MhFolding *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return self->misfit != MH_MISFIT_NONE;
}

typedef struct {
    MhFolding *folding;
    MhFoldedTable *table;
    guint slice;
    guint64 bytes; /* that it reads */
    MhSliceFunc work;
    gpointer data;
} SliceJob;

/* A job that fails cancels the run, and after a misfit the log is still to be read for the row's name. */
static gboolean
run_slice(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const SliceJob *job = data;
    const MhChunk *stored = mh_folded_table_slice(job->table, job->slice)->stored;
    if (mh_folding_has_misfit(job->folding))
        return TRUE;
    g_auto(MhRowShare) share = { .budget = job->folding->large_rows };
    guint64 largest_row = MAX(job->table->largest_change, stored != NULL ? stored->checksum.largest_row : 0);
    if (!mh_row_share_cover(&share, largest_row, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    gboolean is_done = job->work(job->data, job->table, job->slice, &failure);
    mh_progress_advance(job->folding->run->progress, (gint64)job->bytes, 0, (gint64)job->bytes);
    if (is_done || mh_folding_has_misfit(job->folding))
        return TRUE;
    mh_propagate(&failure, error);
    if (stored != NULL)
        return mh_fail_while(error, "%s, %s", job->table->object->label, stored->file);
    return mh_fail_while(error, "%s", job->table->object->label);
}

gboolean
mh_folding_for_slices(MhFolding *self, MhSliceTest test, MhSliceFunc work, gpointer data, GError **error)
{
    g_autoptr(MhJobs) jobs = mh_jobs_new(self->run->threads, self->run->cancellable, self->run->trace, error);
    if (jobs == NULL)
        return FALSE;
    MH_FOREACH (MhFoldedTable, table, self->tables) {
        for (guint i = 0; i < table->slices->len; i++) {
            const MhSlice *slice = mh_folded_table_slice(table, i);
            if (!test(table, slice))
                continue;
            SliceJob job = { .folding = self, .table = table, .slice = i, .work = work, .data = data };
            job.bytes = slice->changes.end - slice->changes.start + (slice->stored != NULL ? slice->stored->bytes : 0);
            mh_progress_expect(self->run->progress, job.bytes);
            mh_jobs_run(jobs, "fold", run_slice, g_memdup2(&job, sizeof job), g_free, (double)job.bytes, NULL);
        }
    }
    if (!mh_jobs_wait(jobs, error))
        return FALSE;
    return !mh_folding_has_misfit(self) || fail_for_misfit(error);
}
