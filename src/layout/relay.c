#include "myhaul/layout/relay.h"

#include "myhaul/base/mutex.h"

#define BYTES_PER_THREAD ((gsize)12 * 1024 * 1024)
/* So that the number of waiting chunks is bounded too. */
#define LIGHTEST_CHUNK ((gsize)256 * 1024)
#define FAILURE_POLL_MS 50

/* The chunks of one table. */
typedef struct {
    guint waiting;
    GPtrArray *passed; /* MhChunk, without content */
} Lane;

struct MhRelay {
    MhConsumer consumer;
    MhConsumer *next;
    const MhRun *run;
    MhStorage *nothing;
    MhCatalog *catalog;
    gboolean is_flowing;
    GHashTable *lanes; /* by MhObject */

    pthread_mutex_t lock;
    pthread_cond_t lightened;
    guint waiting;
    gsize bytes;
};

typedef struct {
    MhRelay *relay;
    Lane *lane;
    GBytes *content;
} Load;

static gsize
weight_of(GBytes *content)
{
    return MAX(g_bytes_get_size(content), LIGHTEST_CHUNK);
}

static void
load_release(gpointer data)
{
    g_autofree Load *load = data;
    g_autoptr(GBytes) content = load->content;
    MH_LOCK_SCOPE(&load->relay->lock);
    load->lane->waiting--;
    load->relay->waiting--;
    load->relay->bytes -= weight_of(content);
    pthread_cond_broadcast(&load->relay->lightened);
}

/* A table that takes one writer at a time may fill the queue, and must not keep the other tables out. */
static gboolean
has_room(const MhRelay *self, const Lane *lane)
{
    guint share = lane->waiting < 2 ? 2 : 1;
    return self->waiting < share * (self->run->threads + 1) ||
           self->bytes < share * self->run->threads * BYTES_PER_THREAD;
}

static gboolean
admit(MhRelay *self, Lane *lane, MhChunk *chunk, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    while (!g_cancellable_set_error_if_cancelled(self->run->cancellable, error)) {
        if (has_room(self, lane)) {
            lane->waiting++;
            self->waiting++;
            self->bytes += weight_of(chunk->content);
            g_ptr_array_add(lane->passed, mh_chunk_ref(chunk));
            return TRUE;
        }
        mh_cond_wait_for(&self->lightened, &self->lock, FAILURE_POLL_MS);
    }
    return FALSE;
}

static gboolean
relay_chunk(MhConsumer *consumer, MhChunk *chunk, GError **error)
{
    MhRelay *self = (MhRelay *)consumer;
    Lane *lane = g_hash_table_lookup(self->lanes, chunk->table);
    if (!admit(self, lane, chunk, error))
        return FALSE;
    Load *load = g_new(Load, 1);
    *load = (Load){ self, lane, g_steal_pointer(&chunk->content) };
    g_autoptr(MhChunk) copy = mh_chunk_new_from(chunk, chunk->table);
    copy->content = g_bytes_new_with_free_func(g_bytes_get_data(load->content, NULL), g_bytes_get_size(load->content),
                                               load_release, load);
    return self->next->chunk(self->next, copy, error);
}

static void
lane_free(gpointer data)
{
    g_ptr_array_unref(((Lane *)data)->passed);
    g_free(data);
}

static gboolean
relay_begin(MhConsumer *consumer, MhCatalog *catalog, MhStorage *storage, GError **error)
{
    MhRelay *self = (MhRelay *)consumer;
    self->catalog = mh_catalog_ref(catalog);
    for (guint i = 0; i < catalog->objects->len; i++) {
        MhObject *table = catalog->objects->pdata[i];
        if (!table->has_rows)
            continue;
        /* These are estimates, and a consumer takes 0 for a fact. */
        table->bytes = MAX(table->rows, 1) * mh_table_row_size(table);
        table->rows = MAX(table->rows, 1);
        Lane *lane = g_new(Lane, 1);
        *lane = (Lane){ 0, g_ptr_array_new_with_free_func((GDestroyNotify)mh_chunk_unref) };
        g_hash_table_insert(self->lanes, table, lane);
    }
    self->is_flowing = self->next->begin(self->next, catalog, storage != NULL ? storage : self->nothing, error);
    return self->is_flowing;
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
    MhRelay *self = (MhRelay *)consumer;
    self->is_flowing = FALSE;
    return self->next->end(self->next, error);
}

MhRelay *
mh_relay_new(MhConsumer *next, const MhRun *run)
{
    MhRelay *self = g_new0(MhRelay, 1);
    self->consumer = (MhConsumer){ relay_begin, relay_chunk, relay_table_end, relay_end, NULL };
    self->next = next;
    self->run = run;
    self->nothing = mh_memory_storage_new("memory");
    self->lanes = g_hash_table_new_full(NULL, NULL, NULL, lane_free);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->lightened, NULL);
    return self;
}

MhConsumer *
mh_relay_consumer(MhRelay *self)
{
    return &self->consumer;
}

gboolean
mh_relay_explain(MhRelay *self, GError **error)
{
    /* A consumer that is cancelled does nothing more at its end than tell why. */
    g_autoptr(GError) cause = NULL;
    if (self->is_flowing && g_cancellable_is_cancelled(self->run->cancellable) && !relay_end(&self->consumer, &cause)) {
        g_clear_error(error);
        mh_propagate(&cause, error);
    }
    return FALSE;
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
    if (!consumer->begin(consumer, self->catalog, self->nothing, error))
        return FALSE;
    for (guint i = 0; i < self->catalog->objects->len; i++) {
        MhObject *table = self->catalog->objects->pdata[i];
        const Lane *lane = g_hash_table_lookup(self->lanes, table);
        if (lane == NULL)
            continue;
        g_ptr_array_sort(lane->passed, compare_order);
        if (!mh_consumer_take_table(consumer, table, lane->passed, error))
            return FALSE;
    }
    return consumer->end(consumer, error);
}

void
mh_relay_free(MhRelay *self)
{
    mh_relay_disconnect(self);
    g_hash_table_unref(self->lanes);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    mh_storage_free(self->nothing);
    pthread_cond_destroy(&self->lightened);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}
