#include "myhaul/consumer.h"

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
