/* A running server as an MhProducer, for copy: its dump goes through memory alone. */
#include "live.h"
#include "myhaul/dump/restarts.h"
#include "myhaul/restore/producers.h"
#include "myhaul/server/connection/conn.h"

typedef struct {
    MhProducer producer;
    const MhSelection *selection;
    MhDumpOptions options;
    MhScope *scope;
    MhLog *silence;
    MhRun run;
    const MhServerOptions *login;
    MhCatalog *catalog;
    MhLiveSource *live;
    gboolean is_dumping;   /* its thread may have outlasted the last send() */
    GError *passing_fault; /* that has ended the dump */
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
    self->catalog = mh_dump_catalog(self->login, self->selection, &unlocked, &quiet, error);
    if (self->catalog == NULL)
        return NULL;
    /* The positions are judged as they would be under the lock. */
    MhOrigin *origin = &self->catalog->origin;
    origin->consistent = origin->position.is_exact = self->options.lock.method != MH_LOCK_NONE;
    for (guint i = 0; origin->upstreams != NULL && i < origin->upstreams->len; i++)
        ((MhUpstream *)origin->upstreams->pdata[i])->position.is_exact = origin->consistent;
    return self->catalog;
}

static MhConsumer *
lend_consumer(gpointer consumer)
{
    return consumer;
}

static gboolean
dump(MhProducer *producer, MhConsumer *consumer, GError **error)
{
    ServerProducer *self = (ServerProducer *)producer;
    const MhDumpOutput output = { .new_consumer = lend_consumer, .data = consumer };
    g_autoptr(GError) failure = NULL;
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    self->catalog = mh_dump(self->login, self->selection, &self->options, &output, &self->run, &failure);
    if (self->catalog != NULL)
        return TRUE;
    if (mh_error_allows_restart(failure))
        self->passing_fault = g_error_copy(failure);
    /* A connection that the source has lost must not pass for one to the target. */
    return mh_dump_give_up(failure, error);
}

static gboolean
server_send(MhProducer *producer, MhConsumer *consumer, const MhRun *run, GError **error)
{
    ServerProducer *self = (ServerProducer *)producer;
    g_autoptr(MhConsumer) owned = consumer;
    if (self->live == NULL)
        self->live = mh_live_source_new(producer, dump, self->run.cancellable, run->threads, error);
    if (self->live == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (mh_live_source_send(self->live, g_steal_pointer(&owned), run, &failure))
        return TRUE;
    self->is_dumping = mh_error_is_disconnection(failure);
    return mh_propagate(&failure, error);
}

const GError *
mh_server_producer_passing_fault(const MhProducer *self)
{
    const ServerProducer *server = (const ServerProducer *)self;
    if (server->live == NULL || server->is_dumping)
        return NULL;
    return server->passing_fault != NULL ? server->passing_fault : mh_live_source_fatal_loss(server->live);
}

static void
server_free(MhProducer *producer)
{
    ServerProducer *self = (ServerProducer *)producer;
    g_clear_pointer(&self->live, mh_live_source_free);
    g_clear_error(&self->passing_fault);
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    mh_progress_free(self->run.progress);
    mh_log_free(self->silence);
    mh_scope_free(self->scope);
    g_free(self);
}

static gboolean
connect_source(ServerProducer *self, const MhServerOptions *source, const MhServerOptions *target, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(source, self->run.cancellable, error);
    if (server == NULL)
        return mh_fail_while(error, "the source");
    g_autoptr(MhServer) other = mh_server_new(target, self->run.cancellable, error);
    if (other == NULL)
        return mh_fail_while(error, "the target (--to)");
    if (!mh_servers_are_one(server, other, &self->producer.is_target, error))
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
                              .login = source,
                              .selection = selection,
                              .options = *options,
                              .scope = mh_scope_new(run->cancellable),
                              .silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT),
                              .run = *run };
    self->options.format = MH_FORMAT_TSV;
    self->options.compression = MH_COMPRESSION_NONE;
    self->run.cancellable = self->scope->cancellable;
    /* The consumer shows the progress. */
    self->run.progress = mh_progress_new(self->silence, "dumping");
    g_autoptr(MhProducer) producer = &self->producer;
    return connect_source(self, source, target, error) ? g_steal_pointer(&producer) : NULL;
}
