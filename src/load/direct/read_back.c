/* The first range and the last are open, and each begins where the one before it ends. So they hold every row, and a
 * bound that is out of order can only make the check fail. */
#include "read_back.h"

#include "myhaul/server/table_checksum.h"

/* Enough for the workers to end together. */
#define RANGES_PER_THREAD 8

struct MhReadBack {
    const MhTableLoad *load;
    MhObject *table;
    GPtrArray *ordered; /* MhChunk: those whose bounds divide the table, in key order */
    gboolean is_whole;  /* those are all its chunks */
    guint count;
    MhChecksum *found; /* for each range */
};

static char *
join_bound(GStrv bound)
{
    return g_strjoinv(",", bound);
}

static const MhChunk *
find_neighbour(GHashTable *by_bound, GStrv bound)
{
    g_autofree char *key = bound != NULL ? join_bound(bound) : NULL;
    return key != NULL ? g_hash_table_lookup(by_bound, key) : NULL;
}

/* Chunks that arrive as they are dumped come in any order, and only the server can compare their keys. But each ends
 * where the next begins, unless a condition has left a gap. This is the longest such chain. */
static GPtrArray *
find_chain(const GPtrArray *chunks)
{
    g_autoptr(GHashTable) by_lower = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_upper = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    MH_FOREACH (MhChunk, chunk, chunks) {
        if (chunk->lower != NULL)
            g_hash_table_insert(by_lower, join_bound(chunk->lower), chunk);
        if (chunk->upper != NULL)
            g_hash_table_insert(by_upper, join_bound(chunk->upper), chunk);
    }
    GPtrArray *longest = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    MH_FOREACH (const MhChunk, first, chunks) {
        if (find_neighbour(by_upper, first->lower) != NULL)
            continue;
        g_autoptr(GPtrArray) chain = g_ptr_array_new();
        for (const MhChunk *chunk = first; chunk != NULL && g_hash_table_add(seen, (gpointer)chunk);
             chunk = find_neighbour(by_lower, chunk->upper))
            g_ptr_array_add(chain, (gpointer)chunk);
        if (chain->len > longest->len) {
            g_ptr_array_unref(longest);
            longest = g_steal_pointer(&chain);
        }
    }
    return longest;
}

/* The dump's bounds are used only where they mean the same on the target. */
static GPtrArray *
order_chunks(const MhTableLoad *load, const GPtrArray *chunks)
{
    const MhObject *table = load->table;
    if (table->key->len == 0 || table->translated || table->is_masked)
        return g_ptr_array_new();
    if (load->attempt->plan->state->input.is_live)
        return find_chain(chunks);
    GPtrArray *ordered = g_ptr_array_new();
    MH_FOREACH (MhChunk, chunk, chunks)
        if (ordered->len == 0 || chunk->lower != NULL)
            g_ptr_array_add(ordered, chunk);
    return ordered;
}

MhReadBack *
mh_read_back_new(const MhTableLoad *load, const GPtrArray *chunks)
{
    const MhObject *name = load->plan->import_name;
    MhReadBack *self = g_new(MhReadBack, 1);
    *self = (MhReadBack){ .load = load,
                          .table = mh_object_new_from(load->plan->table, name->database, name->name),
                          .ordered = order_chunks(load, chunks) };
    self->is_whole = self->ordered->len == chunks->len;
    self->count = CLAMP(self->ordered->len, 1, RANGES_PER_THREAD * load->attempt->run->threads);
    self->found = g_new0(MhChecksum, self->count);
    return self;
}

void
mh_read_back_free(MhReadBack *self)
{
    mh_object_unref(self->table);
    g_ptr_array_unref(self->ordered);
    g_free(self->found);
    g_free(self);
}

guint
mh_read_back_count(const MhReadBack *self)
{
    return self->count;
}

static const MhChunk *
chunk_at(const MhReadBack *self, guint position)
{
    return self->ordered->pdata[position];
}

gboolean
mh_read_back_range(MhReadBack *self, guint number, MhConn *conn, GError **error)
{
    guint64 chunks = self->ordered->len;
    guint first = (guint)(chunks * number / self->count);
    guint end = (guint)(chunks * (number + 1) / self->count);
    const MhRange range = { .table = self->table,
                            .lower = number > 0 ? chunk_at(self, first)->lower : NULL,
                            .upper = number + 1 < self->count ? chunk_at(self, end)->lower : NULL };
    guint64 largest_row = self->is_whole ? 0 : self->load->checksum.largest_row;
    for (guint i = first; i < end; i++)
        largest_row = MAX(largest_row, chunk_at(self, i)->checksum.largest_row);
    g_auto(MhRowShare) share = { .budget = self->load->attempt->large_rows };
    if (!mh_row_share_cover(&share, largest_row, error))
        return FALSE;
    return mh_checksum_range(conn, self->table->columns, &range, &self->found[number], error) ||
           mh_fail_while(error, "it cannot be read back");
}

gboolean
mh_read_back_check(const MhReadBack *self, GError **error)
{
    MhChecksum found = { 0 };
    for (guint i = 0; i < self->count; i++)
        mh_checksum_merge(&found, &self->found[i]);
    return mh_checksum_equal(&found, &self->load->checksum) ||
           mh_fail(error, MH_ERROR_FAILED, "the rows that were read back are not the dump's");
}
