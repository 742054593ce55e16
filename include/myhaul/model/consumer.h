/* The events that pass from whatever produces a dump (a server, an archive) to whatever takes it. */
#pragma once

#include "myhaul/io/storage.h"
#include "myhaul/model/chunk.h"

typedef struct MhConsumer MhConsumer;
struct MhConsumer {
    /* First: the objects, and where the bytes of the chunks are. `storage` outlives the consumer. */
    gboolean (*begin)(MhConsumer *self, MhCatalog *catalog, MhStorage *storage, GError **error);
    /* From any thread. It may block, which holds the producer back. */
    gboolean (*chunk)(MhConsumer *self, MhChunk *chunk, GError **error);
    /* From any thread: once for each table that has rows, after its last chunk. */
    gboolean (*table_end)(MhConsumer *self, MhObject *table, GError **error);
    /* Last, and only if the producer has succeeded. Returns when all the work is done. */
    gboolean (*end)(MhConsumer *self, GError **error);
    /* Without `end` before it, abandons the work. */
    void (*free)(MhConsumer *self);
};

void mh_consumer_free(MhConsumer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhConsumer, mh_consumer_free)

/* For a consumer that has no use for this event. */
gboolean mh_consumer_ignore_table_end(MhConsumer *self, MhObject *table, GError **error);
/* Sends a table's MhChunks, and then its end. */
gboolean mh_consumer_take_table(MhConsumer *self, MhObject *table, const GPtrArray *chunks, GError **error);
