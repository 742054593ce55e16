#include "chain.h"

/* Each chain ends with a leaf that is partly empty, so a run needs a few to be worth its own. Also, a single leaf would
 * have to be the root. */
#define FEWEST_RUN_BYTES ((gsize)6 * PAGE_BYTES)
#define MOST_POINTER_BYTES ((gsize)64 * 1024)

/* What is needed only until the chain has finished. */
typedef struct {
    MhTree *tree; /* NULL while a run's entries are held */
    MhEntryBatch held;
    gsize held_record_bytes;
    MhEntryBatch pointers;
    gsize key_room;
} Filling;

/* A table with many partitions has millions of these. */
struct MhChain {
    const MhTreeRoot *root;
    MhSpill *spill;
    Filling *filling;
    MhChainKind kind;
    gboolean is_disordered;
    guint64 count;
    guint8 *first_key;
    guint8 *last_key;
    guint first_length;
    guint first_unique_length;
    guint last_length;
    guint32 first_page;
    guint32 last_page;
    guint stretch_count;
    MhStretch *stretches; /* the node pointers to its leaves, or without leaves its entries */
};

static gboolean
spill_batch(MhChain *self, MhEntryBatch *batch, GError **error)
{
    gsize length = batch->length;
    if (length == 0)
        return TRUE;
    batch->length = 0;
    batch->count = 0;
    self->stretches = g_renew(MhStretch, self->stretches, self->stretch_count + 1);
    MhStretch *stretch = &self->stretches[self->stretch_count++];
    *stretch = mh_stretch_reserve(self->spill, length);
    return mh_stretch_write(stretch, 0, batch->data, length, error);
}

static gboolean
keep_pointer(gpointer data, MhRecord pointer, GError **error)
{
    MhChain *self = data;
    MhEntryBatch *pointers = &self->filling->pointers;
    self->last_page = (guint32)mh_get(pointer.start + pointer.size - 4, 4);
    if (self->first_page == FIL_NULL)
        self->first_page = self->last_page;
    mh_entry_batch_add(pointers, &(MhIndexEntry){ .record = pointer, .key = pointer.start });
    return pointers->length < MOST_POINTER_BYTES || spill_batch(self, pointers, error);
}

MhChain *
mh_chain_new(const MhTreeRoot *root, MhSpill *spill, MhChainKind kind)
{
    MhChain *self = g_new(MhChain, 1);
    *self = (MhChain){ .root = root, .spill = spill, .filling = g_new0(Filling, 1), .kind = kind };
    self->first_page = FIL_NULL;
    if (kind != CHAIN_RUN)
        self->filling->tree = mh_tree_new(root, FALSE, kind == CHAIN_WHOLE ? NULL : keep_pointer, self);
    return self;
}

static void
filling_free(Filling *self)
{
    g_clear_pointer(&self->tree, mh_tree_free);
    mh_entry_batch_clear(&self->held);
    mh_entry_batch_clear(&self->pointers);
    g_free(self);
}

void
mh_chain_free(MhChain *self)
{
    g_clear_pointer(&self->filling, filling_free);
    for (guint i = 0; i < self->stretch_count; i++)
        mh_stretch_release(&self->stretches[i], self->spill);
    g_free(self->stretches);
    g_free(self->first_key);
    g_free(self->last_key);
    g_free(self);
}

/* `length` covers the bytes of the key that may begin no other. */
static inline gboolean
is_above_last(const MhChain *self, const guint8 *key, guint length)
{
    return mh_compare_keys(self->last_key, MIN(self->last_length, length), key, length) < 0;
}

static gboolean
fail_on_duplicate(const MhChain *self, GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED, "two rows are equal in key %s", self->root->index->name);
}

static gboolean
hold(MhChain *self, const MhIndexEntry *entry, GError **error)
{
    Filling *filling = self->filling;
    mh_entry_batch_add(&filling->held, entry);
    filling->held_record_bytes += entry->record.size;
    if (filling->held_record_bytes < FEWEST_RUN_BYTES)
        return TRUE;
    filling->tree = mh_tree_new(self->root, FALSE, keep_pointer, self);
    for (gsize at = 0; at < filling->held.length;) {
        MhIndexEntry held;
        at += mh_entry_unpack(filling->held.data + at, &held);
        if (!mh_tree_add(filling->tree, held.record, error))
            return FALSE;
    }
    mh_entry_batch_clear(&filling->held);
    return TRUE;
}

gboolean
mh_chain_add(MhChain *self, const MhIndexEntry *entry, GError **error)
{
    Filling *filling = self->filling;
    guint unique_length = entry->unique_length > 0 ? entry->unique_length : entry->key_length;
    if (G_UNLIKELY(self->count == 0)) {
        self->first_key = g_memdup2(entry->key, entry->key_length);
        self->first_length = entry->key_length;
        self->first_unique_length = unique_length;
    } else if (G_UNLIKELY(!is_above_last(self, entry->key, unique_length))) {
        self->is_disordered = TRUE;
        return fail_on_duplicate(self, error);
    }
    if (G_UNLIKELY(entry->key_length > filling->key_room)) {
        filling->key_room = entry->key_length;
        self->last_key = g_realloc(self->last_key, filling->key_room);
    }
    mh_copy_short((char *)self->last_key, (const char *)entry->key, entry->key_length);
    self->last_length = entry->key_length;
    self->count++;
    return G_LIKELY(filling->tree != NULL) ? mh_tree_add(filling->tree, entry->record, error)
                                           : hold(self, entry, error);
}

gboolean
mh_chain_is_disordered(const MhChain *self)
{
    return self->is_disordered;
}

gsize
mh_chain_memory(const MhChain *self)
{
    const Filling *filling = self->filling;
    return filling->tree != NULL ? LEAF_WRITER_MEMORY + filling->pointers.capacity : filling->held.capacity;
}

gboolean
mh_chain_finish(MhChain *self, GError **error)
{
    Filling *filling = self->filling;
    if (filling->tree != NULL && !mh_tree_finish(filling->tree, error))
        return FALSE;
    if (!spill_batch(self, filling->tree != NULL ? &filling->pointers : &filling->held, error))
        return FALSE;
    g_clear_pointer(&self->filling, filling_free);
    return TRUE;
}

guint64
mh_chain_count(const MhChain *self)
{
    return self->count;
}

const MhStretch *
mh_chain_loose_entries(const MhChain *self)
{
    return self->kind == CHAIN_RUN && self->first_page == FIL_NULL ? self->stretches : NULL;
}

int
mh_chain_compare(gconstpointer a, gconstpointer b)
{
    const MhChain *one = *(const MhChain *const *)a;
    const MhChain *other = *(const MhChain *const *)b;
    return mh_compare_keys(one->first_key, one->first_length, other->first_key, other->first_length);
}

gboolean
mh_chain_follows(const MhChain *self, const MhChain *left)
{
    return is_above_last(left, self->first_key, self->first_unique_length);
}

static gboolean
link_chains(const MhChain *left, const MhChain *right, GError **error)
{
    const MhPageFile *file = mh_space_file(left->root->space);
    if (!mh_chain_follows(right, left))
        return fail_on_duplicate(right, error);
    if (!mh_page_relink(file, left->last_page, FIL_PAGE_NEXT, right->first_page, error))
        return FALSE;
    return mh_page_relink(file, right->first_page, FIL_PAGE_PREV, left->last_page, error);
}

static gboolean
add_pointer(gpointer tree, const MhIndexEntry *entry, GError **error)
{
    return mh_tree_add(tree, entry->record, error);
}

gboolean
mh_chains_stitch(const GPtrArray *chains, GCancellable *cancellable, GError **error)
{
    const MhChain *first = chains->len > 0 ? chains->pdata[0] : NULL;
    if (first == NULL || first->kind == CHAIN_WHOLE)
        return TRUE;
    g_autoptr(MhTree) tree = mh_tree_new(first->root, TRUE, NULL, NULL);
    for (guint i = 0; i < chains->len; i++) {
        const MhChain *chain = chains->pdata[i];
        if (i > 0 && !link_chains(chains->pdata[i - 1], chain, error))
            return FALSE;
        for (guint k = 0; k < chain->stretch_count; k++)
            if (!mh_stretch_scan(&chain->stretches[k], add_pointer, tree, cancellable, error))
                return FALSE;
    }
    return mh_tree_finish(tree, error);
}
