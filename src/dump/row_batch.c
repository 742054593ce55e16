#include "row_batch.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/mutex.h"

/* One that is being filled and two that are being written keep up with the server, in most formats. */
#define LEAST_POOL_SIZE ((guint64)128 * 1024 * 1024)
#define POOL_SIZE_PER_THREAD ((guint64)8 * 1024 * 1024)

/* Each value follows a byte, which is its length or one of these. */
#define LONG_VALUE 254 /* a gsize follows */
#define NULL_VALUE 255

struct MhBatchPool {
    pthread_mutex_t lock;
    guint64 room;     /* for this many more batches */
    GPtrArray *spare; /* GString */
};

struct MhRowBatch {
    MhBatchPool *pool;
    guint columns;
    GString *bytes;
    guint64 unread_rows;
    gsize read_bytes;
    MhValue *row;
};

MhBatchPool *
mh_batch_pool_new(guint64 chunk_size, guint threads)
{
    MhBatchPool *self = g_new(MhBatchPool, 1);
    *self = (MhBatchPool){ .room = MAX(LEAST_POOL_SIZE, threads * POOL_SIZE_PER_THREAD) / chunk_size,
                           .spare = g_ptr_array_new_with_free_func(mh_string_free) };
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void
mh_batch_pool_free(MhBatchPool *self)
{
    g_ptr_array_unref(self->spare);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

MhRowBatch *
mh_row_batch_new(MhBatchPool *pool, guint columns)
{
    MH_LOCK_SCOPE(&pool->lock);
    if (pool->room == 0)
        return NULL;
    pool->room--;
    GString *spare = pool->spare->len > 0 ? g_ptr_array_steal_index(pool->spare, pool->spare->len - 1) : NULL;
    MhRowBatch *self = g_new(MhRowBatch, 1);
    *self = (MhRowBatch){ .pool = pool,
                          .columns = columns,
                          .bytes = spare != NULL ? g_string_truncate(spare, 0) : g_string_new(NULL),
                          .row = g_new(MhValue, columns + 1) };
    return self;
}

guint64
mh_row_batch_measure(const MhValue *row, guint columns)
{
    guint64 size = MAX(columns, 1);
    for (guint i = 0; i < columns; i++)
        size += row[i].length;
    return size;
}

void
mh_row_batch_add(MhRowBatch *self, const MhValue *row)
{
    guint columns = self->columns;
    char *end = mh_string_reserve(self->bytes, mh_row_batch_measure(row, columns) + columns * sizeof(gsize));
    for (guint i = 0; i < columns; i++) {
        gsize length = row[i].length;
        *end++ = (char)(row[i].data == NULL ? NULL_VALUE : MIN(length, LONG_VALUE));
        if (length >= LONG_VALUE)
            end = mh_copy_short(end, (const char *)&length, sizeof length);
        if (row[i].data != NULL)
            end = mh_copy_short(end, row[i].data, length);
    }
    mh_string_advance(self->bytes, end);
    self->unread_rows++;
}

const MhValue *
mh_row_batch_next(MhRowBatch *self)
{
    if (self->unread_rows == 0)
        return NULL;
    const char *next = self->bytes->str + self->read_bytes;
    for (guint i = 0; i < self->columns; i++) {
        gsize length = (guint8)*next++;
        gboolean is_null = length == NULL_VALUE;
        if (length == LONG_VALUE) {
            memcpy(&length, next, sizeof length);
            next += sizeof length;
        }
        self->row[i] = is_null ? (MhValue){ NULL, 0 } : (MhValue){ next, length };
        next += self->row[i].length;
    }
    self->read_bytes = (gsize)(next - self->bytes->str);
    self->unread_rows--;
    return self->row;
}

void
mh_row_batch_free(MhRowBatch *self)
{
    MhBatchPool *pool = self->pool;
    MH_LOCK_SCOPE(&pool->lock);
    g_ptr_array_add(pool->spare, self->bytes);
    pool->room++;
    g_free(self->row);
    g_free(self);
}
