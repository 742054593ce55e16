/* The rows of one chunk, kept in memory so that another thread than their reader can write them. */
#pragma once

#include "myhaul/model/catalog.h"

/* Bounds the memory of all batches, and keeps it for the next ones. Any thread may call. */
typedef struct MhBatchPool MhBatchPool;

MhBatchPool *mh_batch_pool_new(guint64 chunk_size, guint threads);
/* After all of its batches. */
void mh_batch_pool_free(MhBatchPool *self);

/* Use it from one thread at a time. */
typedef struct MhRowBatch MhRowBatch;

/* For rows of `columns` values. NULL if the pool has no room: it never waits. */
MhRowBatch *mh_row_batch_new(MhBatchPool *pool, guint columns);
/* About what a row takes in a batch, and as text. */
guint64 mh_row_batch_measure(const MhValue *row, guint columns);
void mh_row_batch_add(MhRowBatch *self, const MhValue *row);
/* Gives each row once, in their order, and then NULL. A row lasts until the next call. */
const MhValue *mh_row_batch_next(MhRowBatch *self);
void mh_row_batch_free(MhRowBatch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowBatch, mh_row_batch_free)
