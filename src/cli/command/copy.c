#include "cli/report/dump_dry_run.h"
#include "cli/report/load_dry_run.h"
#include "cli/report/output.h"
#include "commands.h"

#include "myhaul/verify/verify.h"

typedef struct {
    const MhConfig *config;
    const MhRun *run;
    MhSelection *selection;
    MhAdapter *adapter;
    MhLoading *loading;
    MhDumpOptions options;
    MhServer *source;
    MhServer *target;
    /* The load's failure cancels the dump, but not the other way round, so that the first cause is known. */
    GCancellable *load_cancellable;
    GCancellable *dump_cancellable;
    MhCatalog *catalog;
} Copy;

static void
copy_clear(Copy *self)
{
    g_clear_pointer(&self->catalog, mh_catalog_unref);
    g_clear_pointer(&self->source, mh_server_free);
    g_clear_pointer(&self->target, mh_server_free);
    g_clear_pointer(&self->loading, mh_loading_free);
    g_clear_pointer(&self->adapter, mh_adapter_free);
    g_clear_pointer(&self->selection, mh_selection_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, copy_clear)

static gboolean
connect_both(Copy *self, GError **error)
{
    MhLoadState *restore = &self->loading->restore;
    if ((self->source = mh_server_new(&self->config->server, self->dump_cancellable, error)) == NULL)
        return mh_fail_while(error, "the source");
    if ((self->target = mh_server_new(self->loading->target, self->load_cancellable, error)) == NULL)
        return mh_fail_while(error, "the target (--to)");
    if (!mh_servers_are_one(self->source, self->target, &restore->input.is_own_source, error))
        return FALSE;
    self->options.lock.skips_backup_lock = restore->input.is_own_source;
    return !restore->input.is_own_source || self->options.lock.method != MH_LOCK_BACKUP ||
           mh_fail(error, MH_ERROR_USAGE,
                   "the target is the source itself, where --lock backup would keep the copy from creating tables");
}

/* The load shows the progress. */
static gboolean
dump_into(Copy *self, MhConsumer *consumer, MhLog *log, GError **error)
{
    g_autoptr(MhLog) silence = mh_log_new(-1, MH_LOG_ERROR, MH_LOG_TEXT);
    g_autoptr(MhProgress) unseen = mh_progress_new(silence, "dumping");
    const MhRun run = { self->run->threads, log != NULL ? log : silence, unseen, self->dump_cancellable };
    self->catalog = mh_dump(self->source, self->selection, &self->options, NULL, consumer, &run, error);
    g_clear_pointer(&self->source, mh_server_free);
    return self->catalog != NULL;
}

static gboolean
produce(gpointer data, MhConsumer *consumer, const MhRun *attempt, GError **error)
{
    return dump_into(data, consumer, attempt->log, error);
}

typedef struct {
    MhConsumer consumer;
    MhCatalog *catalog;
} Glance;

/* Ends the dump before its first row. */
static gboolean
glance_begin(MhConsumer *consumer, MhCatalog *catalog, G_GNUC_UNUSED MhStorage *storage, G_GNUC_UNUSED GError **error)
{
    ((Glance *)consumer)->catalog = mh_catalog_ref(catalog);
    return FALSE;
}

static gboolean
rehearse(Copy *self, GError **error)
{
    Glance glance = { { .begin = glance_begin }, NULL };
    if (!mh_dry_run(self->config, NULL, self->run, error) || !mh_output_print("\n", error))
        return FALSE;
    self->options.lock.method = MH_LOCK_NONE;
    dump_into(self, &glance.consumer, NULL, error);
    g_autoptr(MhCatalog) catalog = glance.catalog;
    if (catalog == NULL)
        return FALSE;
    /* As they would be under the lock, which a dry run does not take. */
    catalog->origin.consistent = catalog->origin.position_exact = self->config->dump.lock.method != MH_LOCK_NONE;
    for (guint i = 0; catalog->origin.upstreams != NULL && i < catalog->origin.upstreams->len; i++)
        ((MhUpstream *)catalog->origin.upstreams->pdata[i])->position_exact = catalog->origin.consistent;
    self->loading->restore.input.is_live = TRUE;
    return mh_load_dry_run(self->loading, self->adapter, catalog, "in memory", error);
}

static gboolean
verify(const Copy *self, MhRelay *relay, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(self->loading->target, self->run->cancellable, error);
    if (server == NULL)
        return FALSE;
    g_autoptr(MhProgress) progress = mh_progress_new(self->run->log, "comparing");
    const MhRun pass = { self->run->threads, self->run->log, progress, self->run->cancellable };
    g_autoptr(MhConsumer) verifier = mh_adapter_wrap(self->adapter, server, mh_server_verifier_new(server, &pass));
    return mh_relay_repeat(relay, verifier, error);
}

static gboolean
copy(Copy *self, GError **error)
{
    const MhConfig *config = self->config;
    self->selection = mh_selection_new(&config->selection, error);
    self->adapter = self->selection != NULL ? mh_adapter_new(&config->adapt, self->run->log, error) : NULL;
    if (self->adapter == NULL)
        return FALSE;
    self->loading = mh_loading_new(config, self->selection, self->run);
    if (!connect_both(self, error))
        return FALSE;
    if (config->dry_run)
        return rehearse(self, error);

    MhRun attempt = { self->run->threads, self->run->log, NULL, self->load_cancellable };
    MhProgressTotals totals = { 0 };
    g_autoptr(MhRelay) relay =
        mh_loading_run_live(self->loading, self->adapter, self->target, &attempt, produce, self, &totals, error);
    g_clear_pointer(&self->target, mh_server_free);
    if (relay == NULL)
        return FALSE;
    if (config->verify_after_load && !verify(self, relay, error))
        return mh_fail_while(error, "the copy finished, but --verify failed");
    g_autofree char *remark = mh_loading_remark(self->loading);
    mh_output_summary(self->run->log, "copied", self->catalog, totals, remark);
    return mh_loading_finish(self->loading, error);
}

gboolean
mh_command_copy(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhScope) load = mh_scope_new(run->cancellable);
    g_autoptr(MhScope) dump = mh_scope_new(load->cancellable);
    g_auto(Copy) self = { config, run, .options = config->dump, .load_cancellable = load->cancellable,
                          .dump_cancellable = dump->cancellable };
    self.options.format = MH_FORMAT_TSV;
    self.options.compression = MH_COMPRESSION_NONE;
    self.options.spreads_tables = TRUE;
    return copy(&self, error);
}
