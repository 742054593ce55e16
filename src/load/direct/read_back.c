/* The first range and the last are open, and each begins where the one before it ends. So they hold every row, and a
 * bound that is out of order can only make the check fail. */
#include "read_back.h"

#include "myhaul/server/connection/session.h"
#include "myhaul/server/table_checksum.h"

/* Over all tables. That is enough for the workers to end together, and a table that is read whole costs less. */
#define RANGES_PER_THREAD 4
/* In bytes. For a smaller one, widening the buffer costs more than it saves. */
#define LARGE_TABLE ((guint64)1024 * 1024)

struct MhReadBack {
    const MhTableLoad *load;
    MhObject *table;
    GPtrArray *ordered; /* MhChunk: those whose bounds divide the table, in key order */
    gboolean is_whole;  /* those are all its chunks */
    guint count;
    gboolean cuts_by_first_column;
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

static guint
count_ranges(const MhTableLoad *load, guint chunks)
{
    if (chunks <= 1)
        return 1;
    double all_bytes = (double)load->bytes_seen;
    MH_FOREACH (const MhTablePlan, other, load->attempt->plan->tables)
        all_bytes += other != load->plan && other->is_direct ? (double)other->table->bytes : 0;
    double share = (double)load->bytes_seen / MAX(all_bytes, 1);
    return MIN(chunks, (guint)(share * RANGES_PER_THREAD * load->attempt->run->threads) + 1);
}

/* The position in `ordered` at which a range begins. */
static guint
first_of(const MhReadBack *self, guint number)
{
    return (guint)((guint64)self->ordered->len * number / self->count);
}

static const MhChunk *
chunk_at(const MhReadBack *self, guint position)
{
    return self->ordered->pdata[position];
}

/* The server tests each row against the bounds, which is cheaper for one column. */
static gboolean
differ_in_first_column(const MhReadBack *self)
{
    const char *last = NULL;
    for (guint number = 0; number < self->count && self->count > 1; number++) {
        GStrv lower = chunk_at(self, first_of(self, number))->lower;
        if (lower != NULL && g_strcmp0(lower[0], last) == 0)
            return FALSE;
        last = lower != NULL ? lower[0] : NULL;
    }
    return self->count > 2;
}

/* Where a range begins. The caller owns the result. */
static GStrv
make_bound(const MhReadBack *self, guint number)
{
    if (number == 0 || number == self->count)
        return NULL;
    GStrv lower = chunk_at(self, first_of(self, number))->lower;
    return g_strdupv(self->cuts_by_first_column ? (char *[]){ lower[0], NULL } : lower);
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
    self->count = count_ranges(load, self->ordered->len);
    self->cuts_by_first_column = differ_in_first_column(self);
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

gboolean
mh_read_back_range(MhReadBack *self, guint number, MhConn *conn, GError **error)
{
    g_auto(GStrv) lower = make_bound(self, number);
    g_auto(GStrv) upper = make_bound(self, number + 1);
    const MhRange range = { .table = self->table, .lower = lower, .upper = upper };
    guint64 largest_row = self->is_whole ? 0 : self->load->checksum.largest_row;
    for (guint i = first_of(self, number); i < first_of(self, number + 1); i++)
        largest_row = MAX(largest_row, chunk_at(self, i)->checksum.largest_row);
    g_auto(MhRowShare) share = { .budget = self->load->attempt->large_rows };
    if (!mh_row_share_cover(&share, largest_row, error))
        return FALSE;
    if (self->load->bytes_seen >= LARGE_TABLE && !mh_conn_widen_buffer(conn, error))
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
