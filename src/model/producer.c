#include "myhaul/model/producer.h"

void
mh_producer_free(MhProducer *self)
{
    self->free(self);
}
