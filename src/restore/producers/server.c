/* A running server as an MhProducer, for copy: its dump goes through memory alone. */
#include "live.h"
#include "myhaul/restore/producers.h"
#include "myhaul/server/connection/conn.h"

typedef struct {
    MhProducer producer;
    const MhSelection *selection;
    MhDumpOptions options;
    MhScope *scope;
    MhLog *silence;
    MhRun run;
    MhServer *server; /* NULL once it has been dumped */
    MhCatalog *catalog;
    MhRelay *relay; /* what has been sent */
} ServerProducer;

/* Before the dump, only a dry run asks. It takes no lock, and has already shown the warnings of the dump's plan. */
static MhCatalog *
server_catalog(MhProducer *producer, GError **error)
{
    ServerProducer *self = (ServerProducer *)producer;
    if (self->catalog != NULL)
        return self->catalog;
    MhDumpOptions unlocked = self->options;
    unlocked.lock.method = MH_LOCK_NONE;
    MhRun quiet = self->run;
    quiet.log = self->silence;
    self->catalog = mh_dump_catalog(self->server, self->selection, &unlocked, &quiet, error);
    if (self->catalog == NULL)
        return NULL;
    /* The positions are judged as they would be under the lock. */
    MhOrigin *origin = &self->catalog->origin;
    origin->consistent = origin->position_exact = self->options.lock.method != MH_LOCK_NONE;
    for (guint i = 0; origin->upstreams != NULL && i < origin->upstreams->len; i++)
        ((MhUpstream *)origin->upstreams->pdata[i])->position_exact = origin->consistent;
    return self->catalog;
}

static gboolean
dump(MhProducer *producer, MhConsumer *consumer, GError **error)
{
    ServerProducer *self = (ServerProducer *)producer;
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    self->catalog = mh_dump(self->server, self->selection, &self->options, NULL, consumer, &self->run, error);
    g_clear_pointer(&self->server, mh_server_free);
    return self->catalog != NULL;
}

static gboolean
server_send(MhProducer *producer, MhConsumer *consumer, const MhRun *run, GError **error)
{
    ServerProducer *self = (ServerProducer *)producer;
    if (self->relay != NULL) {
        g_autoptr(MhConsumer) owned = consumer;
        return mh_relay_repeat(self->relay, owned, error);
    }
    self->relay = mh_send_live(producer, dump, self->run.cancellable, consumer, run, error);
    return self->relay != NULL;
}

static void
server_free(MhProducer *producer)
{
    ServerProducer *self = (ServerProducer *)producer;
    g_clear_pointer(&self->relay, mh_relay_free);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_clear_pointer(&self->server, mh_server_free);
    mh_progress_free(self->run.progress);
    mh_log_free(self->silence);
    mh_scope_free(self->scope);
    g_free(self);
}

static gboolean
connect_source(ServerProducer *self, const MhServerOptions *source, const MhServerOptions *target, GError **error)
{
    self->server = mh_server_new(source, self->run.cancellable, error);
    if (self->server == NULL)
        return mh_fail_while(error, "the source");
    g_autoptr(MhServer) other = mh_server_new(target, self->run.cancellable, error);
    if (other == NULL)
        return mh_fail_while(error, "the target (--to)");
    if (!mh_servers_are_one(self->server, other, &self->producer.is_target, error))
        return FALSE;
    self->options.lock.skips_backup_lock = self->producer.is_target;
    if (self->producer.is_target && self->options.lock.method == MH_LOCK_BACKUP)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the target is the source itself, where --lock backup would keep the copy from creating tables");
    return TRUE;
}

MhProducer *
mh_server_producer_new(const MhServerOptions *source, const MhServerOptions *target, const MhSelection *selection,
                       const MhDumpOptions *options, const MhRun *run, GError **error)
{
    ServerProducer *self = g_new(ServerProducer, 1);
    *self = (ServerProducer){ .producer = { .catalog = server_catalog, .send = server_send, .free = server_free },
                              .selection = selection,
                              .options = *options,
                              .scope = mh_scope_new(run->cancellable),
                              .silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT),
                              .run = *run };
    self->options.format = MH_FORMAT_TSV;
    self->options.compression = MH_COMPRESSION_NONE;
    self->options.spreads_tables = TRUE;
    self->run.cancellable = self->scope->cancellable;
    /* The consumer shows the progress. */
    self->run.progress = mh_progress_new(self->silence, "dumping");
    g_autoptr(MhProducer) producer = &self->producer;
    return connect_source(self, source, target, error) ? g_steal_pointer(&producer) : NULL;
}
