#include "myhaul/model/consumer.h"

void
mh_consumer_free(MhConsumer *self)
{
    self->free(self);
}

gboolean
mh_consumer_ignore_table_end(G_GNUC_UNUSED MhConsumer *self, G_GNUC_UNUSED MhObject *table,
                             G_GNUC_UNUSED GError **error)
{
    return TRUE;
}

gboolean
mh_consumer_take_table(MhConsumer *self, MhObject *table, const GPtrArray *chunks, GError **error)
{
    for (guint i = 0; i < chunks->len; i++)
        if (!self->chunk(self, chunks->pdata[i], error))
            return FALSE;
    return self->table_end(self, table, error);
}
