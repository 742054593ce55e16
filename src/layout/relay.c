#include "myhaul/layout/relay.h"

#include "myhaul/base/budget.h"
#include "myhaul/base/mutex.h"

#define BYTES_PER_THREAD ((gsize)12 * 1024 * 1024)
#define LEAST_CHUNK_SIZE ((gsize)256 * 1024)

typedef struct {
    MhBudgetGroup queued;
    GPtrArray *passed; /* MhChunk, without content */
} TableChunks;

struct MhRelay {
    MhConsumer consumer;
    MhConsumer *next;
    MhBudget *budget;
    MhStorage *empty_storage;
    MhCatalog *catalog;
    GHashTable *tables;   /* MhObject to TableChunks */
    pthread_mutex_t lock; /* for the lists of passed chunks */
};

/* The bytes of a chunk, which count against the budget until the consumer drops its last reference to them. */
typedef struct {
    MhBudget *budget;
    MhBudgetGroup *group;
    GBytes *content;
} Charge;

static void
release_charge(gpointer data)
{
    g_autofree Charge *charge = data;
    g_autoptr(GBytes) content = charge->content;
    mh_budget_release(charge->budget, charge->group, g_bytes_get_size(content));
}

static gboolean
relay_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    MhRelay *self = (MhRelay *)consumer;
    TableChunks *table = g_hash_table_lookup(self->tables, chunk->table);
    gsize size = 0;
    gconstpointer bytes = g_bytes_get_data(chunk->content, &size);
    if (!mh_budget_acquire(self->budget, &table->queued, size, error))
        return FALSE;
    pthread_mutex_lock(&self->lock);
    g_ptr_array_add(table->passed, mh_chunk_ref(chunk));
    pthread_mutex_unlock(&self->lock);

    Charge *charge = g_new(Charge, 1);
    *charge = (Charge){ .budget = self->budget, .group = &table->queued, .content = g_steal_pointer(&chunk->content) };
    g_autoptr(MhChunk) copy = mh_chunk_new_from(chunk, chunk->table);
    copy->content = g_bytes_new_with_free_func(bytes, size, release_charge, charge);
    return self->next->chunk(self->next, copy, error);
}

static void
table_chunks_free(gpointer data)
{
    g_ptr_array_unref(((TableChunks *)data)->passed);
    g_free(data);
}

static gboolean
relay_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    MhRelay *self = (MhRelay *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    MH_FOREACH (MhObject, table, catalog->objects) {
        if (!table->has_rows)
            continue;
        /* These are estimates, and a consumer takes 0 for a fact. */
        table->bytes = MAX(table->rows, 1) * mh_table_row_size(table);
        table->rows = MAX(table->rows, 1);
        TableChunks *chunks = g_new0(TableChunks, 1);
        chunks->passed = g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref);
        g_hash_table_insert(self->tables, table, chunks);
    }
    return self->next->begin(self->next, catalog, storage != NULL ? storage : self->empty_storage, error);
}

static gboolean
relay_table_end(MhConsumer *consumer, MhObject *table, GError **error)
{
    MhConsumer *next = ((MhRelay *)consumer)->next;
    return next->table_end(next, table, error);
}

static gboolean
relay_end(MhConsumer *consumer, GError **error)
{
    MhConsumer *next = ((MhRelay *)consumer)->next;
    return next->end(next, error);
}

MhRelay *
mh_relay_new(MhConsumer *next, const MhRun *run)
{
    MhRelay *self = g_new0(MhRelay, 1);
    self->consumer =
        (MhConsumer){ .begin = relay_begin, .chunk = relay_chunk, .table_end = relay_table_end, .end = relay_end };
    self->next = next;
    const MhBudgetLimits limits = { .bytes = run->threads * BYTES_PER_THREAD,
                                    .items = run->threads + 1,
                                    .least_item_size = LEAST_CHUNK_SIZE };
    self->budget = mh_budget_new(limits, run->cancellable);
    self->empty_storage = mh_memory_storage_new("memory");
    self->tables = g_hash_table_new_full(NULL, NULL, NULL, table_chunks_free);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

MhConsumer *
mh_relay_consumer(MhRelay *self)
{
    return &self->consumer;
}

void
mh_relay_disconnect(MhRelay *self)
{
    g_clear_pointer(&self->next, mh_consumer_free);
}

static int
compare_order(gconstpointer a, gconstpointer b)
{
    return g_strcmp0((*(MhChunk *const *)a)->order, (*(MhChunk *const *)b)->order);
}

gboolean
mh_relay_repeat(MhRelay *self, MhConsumer *consumer, GError **error)
{
    if (!consumer->begin(consumer, self->catalog, self->empty_storage, error))
        return FALSE;
    MH_FOREACH (MhObject, table, self->catalog->objects) {
        const TableChunks *chunks = g_hash_table_lookup(self->tables, table);
        if (chunks == NULL)
            continue;
        g_ptr_array_sort(chunks->passed, compare_order);
        if (!mh_consumer_take_table(consumer, table, chunks->passed, error))
            return FALSE;
    }
    return consumer->end(consumer, error);
}

void
mh_relay_free(MhRelay *self)
{
    mh_relay_disconnect(self);
    g_hash_table_unref(self->tables);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    mh_storage_free(self->empty_storage);
    mh_budget_free(self->budget);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}
