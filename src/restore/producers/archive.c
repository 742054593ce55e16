/* A stored dump, or one that is arriving as a stream, as an MhProducer. */
#include "live.h"
#include "myhaul/restore/producers.h"

typedef struct {
    MhProducer producer;
    MhArchive *archive;
    MhCatalog *selected;
    GCancellable *reading;
} ArchiveProducer;

static MhCatalog *
archive_catalog(MhProducer *producer, G_GNUC_UNUSED GError **error)
{
    return ((ArchiveProducer *)producer)->selected;
}

static gboolean
receive(MhProducer *producer, MhConsumer *consumer, GError **error)
{
    return mh_archive_receive(((ArchiveProducer *)producer)->archive, consumer, error);
}

static gboolean
archive_send(MhProducer *producer, MhConsumer *consumer, const MhRun *run, GError **error)
{
    const ArchiveProducer *self = (ArchiveProducer *)producer;
    if (mh_archive_is_arriving(self->archive)) {
        g_autoptr(MhRelay) relay = mh_send_live(producer, receive, self->reading, consumer, run, error);
        return relay != NULL;
    }
    g_autoptr(MhConsumer) owned = consumer;
    return mh_archive_replay(self->archive, owned, error);
}

MhProducer *
mh_archive_producer_new(MhArchive *archive, MhCatalog *selected, GCancellable *reading)
{
    ArchiveProducer *self = g_new(ArchiveProducer, 1);
    *self = (ArchiveProducer){ .producer = { .catalog = archive_catalog,
                                             .send = archive_send,
                                             .can_repeat = !mh_archive_is_arriving(archive),
                                             .has_digests = mh_archive_has_digests(archive),
                                             .id = mh_archive_manifest(archive)->sums_sha256 },
                               .archive = archive,
                               .selected = selected,
                               .reading = reading };
    return &self->producer;
}
