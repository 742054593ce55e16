#include "live.h"

static void
cancel_reading(G_GNUC_UNUSED GCancellable *cancelled, gpointer reading)
{
    g_cancellable_cancel(reading);
}

MhRelay *
mh_send_live(MhProducer *producer, MhLiveReadFunc read, GCancellable *reading, MhConsumer *consumer, const MhRun *run,
             GError **error)
{
    g_autoptr(MhRelay) relay = mh_relay_new(consumer, run);
    gulong link = g_cancellable_connect(run->cancellable, G_CALLBACK(cancel_reading), reading, NULL);
    gboolean is_sent = read(producer, mh_relay_consumer(relay), error);
    if (!is_sent)
        mh_fail_with_first_error(run->cancellable, error);
    mh_relay_disconnect(relay);
    g_cancellable_disconnect(run->cancellable, link);
    return is_sent ? g_steal_pointer(&relay) : NULL;
}
