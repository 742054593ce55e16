#include "myhaul/model/producer.h"

void
mh_producer_free(MhProducer *self)
{
    if (self->free != NULL)
        self->free(self);
    else
        g_free(self);
}
