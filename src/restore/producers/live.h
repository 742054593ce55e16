/* Sends rows that come only once, as those of a stream and of a server do. */
#pragma once

#include "myhaul/layout/relay.h"
#include "myhaul/model/producer.h"

typedef gboolean (*MhLiveReadFunc)(MhProducer *producer, MhConsumer *consumer, GError **error);

/* As MhProducer's send(), through a relay that keeps memory bounded. The consumer's failure cancels `reading`, but not
 * the other way round, so that the first cause is known. Returns the relay, which remembers what has passed. */
MhRelay *mh_send_live(MhProducer *producer, MhLiveReadFunc read, GCancellable *reading, MhConsumer *consumer,
                      const MhRun *run, GError **error);
