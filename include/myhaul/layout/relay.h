/* Joins a producer whose chunks come with their bytes to a consumer, and holds it back so that memory stays bounded. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/model/consumer.h"

typedef struct MhRelay MhRelay;

/* Takes over `next`. `run` is the one that `next` works with. */
MhRelay *mh_relay_new(MhConsumer *next, const MhRun *run);
/* It takes NULL for a storage. The relay owns it. */
MhConsumer *mh_relay_consumer(MhRelay *self);
/* Frees `next`, and keeps what has passed for mh_relay_repeat(). */
void mh_relay_disconnect(MhRelay *self);
/* Sends all events again, each table's chunks in key order, and without their bytes. */
gboolean mh_relay_repeat(MhRelay *self, MhConsumer *consumer, GError **error);
void mh_relay_free(MhRelay *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRelay, mh_relay_free)
