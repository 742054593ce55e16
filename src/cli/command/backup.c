#include "cli/report/dump_dry_run.h"
#include "cli/report/output.h"
#include "cli/report/repository.h"
#include "commands.h"
#include "dumping.h"
#include "location.h"

#include "myhaul/base/text.h"
#include "myhaul/model/flaws.h"

/* All that makes a backup less than the whole server at one instant. */
static GStrv
describe_selection(const MhConfig *config, const MhSelection *selection)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    mh_selection_describe(selection, words);
    g_autofree char *where = g_strconcat("--where=", config->dump.where, NULL);
    if (config->dump.where != NULL)
        g_strv_builder_add(words, where);
    if (config->dump.lock.method == MH_LOCK_NONE)
        g_strv_builder_add(words, "--lock=none");
    if (!config->dump.tries_accounts && !mh_selection_wants_users(selection))
        g_strv_builder_add(words, "--skip-users");
    return g_strv_builder_end(words);
}

static gboolean
rehearse(const MhConfig *config, MhStore *store, const MhBackupOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhRepository) repository = mh_repository_open(store, run, error);
    if (repository == NULL || !mh_repository_admit(repository, options, error) ||
        !mh_dry_run(config, mh_repository_imagine(repository)->name, run, error))
        return FALSE;
    g_autoptr(GPtrArray) reasons = mh_repository_judge(repository, &config->retention, FALSE);
    g_autofree char *plan = mh_repository_report_plan(repository, reasons);
    return mh_output_print("\n", error) && mh_output_print(plan, error);
}

static const MhBackup *
make_backup(const MhConfig *config, const MhSelection *selection, MhRepository *repository,
            const MhBackupOptions *options, const MhRun *run, GError **error)
{
    g_autoptr(MhServer) server = mh_server_new(&config->server, run->cancellable, error);
    g_autoptr(MhNewBackup) draft = server != NULL ? mh_new_backup_new(repository, options, error) : NULL;
    if (draft == NULL)
        return NULL;
    MhDumpOptions dump = config->dump;
    dump.previous_chunks = mh_new_backup_earlier_chunks(draft);
    const MhDumping dumping = { server, selection, &dump, mh_new_backup_storage(draft), mh_new_backup_writer(draft) };
    g_autoptr(MhCatalog) catalog = mh_dumping_run(&dumping, run, error);
    if (catalog == NULL)
        return NULL;
    config->metrics->lock_seconds = catalog->origin.lock_seconds;
    for (guint i = 0; i < catalog->objects->len; i++)
        mh_object_report_flaw(catalog->objects->pdata[i], run->log);
    return mh_new_backup_finish(draft, error);
}

static void
announce(MhLog *log, const MhRepository *repository, const MhBackup *backup)
{
    g_autofree char *stored = mh_text_size(backup->manifest.file_bytes - backup->manifest.shared_bytes);
    g_autofree char *shared = mh_text_size(backup->manifest.shared_bytes);
    mh_log(log, MH_LOG_INFO, "made the backup %s in %s: %s stored, %s shared with the one before", backup->name,
           mh_repository_location(repository), stored, shared);
}

static gboolean
back_up_and_prune(const MhConfig *config, const MhSelection *selection, MhRepository *repository,
                  const MhBackupOptions *options, const MhRun *run, GError **error)
{
    if (!mh_repository_admit(repository, options, error) || !mh_repository_clear(repository, error))
        return FALSE;
    const MhBackup *backup = make_backup(config, selection, repository, options, run, error);
    if (backup == NULL)
        return FALSE;
    announce(run->log, repository, backup);
    mh_metrics_note_backup(config->metrics, backup);
    g_autoptr(GPtrArray) reasons = mh_repository_judge(repository, &config->retention, FALSE);
    if (!mh_repository_prune(repository, reasons, error))
        return mh_fail_while(error, "the backup %s is whole, but pruning failed", backup->name);
    return mh_check_flaw_count(config->metrics->flawed_objects, "the backup is kept", error);
}

gboolean
mh_command_backup(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhKeys) keys = NULL;
    g_autoptr(MhSelection) selection =
        mh_location_read_recipients(config, &keys, error) ? mh_selection_new(&config->selection, error) : NULL;
    g_autoptr(MhStore) store = selection != NULL ? mh_location_open(config, run, error) : NULL;
    if (store == NULL)
        return FALSE;
    g_auto(GStrv) words = describe_selection(config, selection);
    const MhBackupOptions options = { words, keys, config->recipients, !config->no_share, config->accept_change };
    if (config->dry_run)
        return rehearse(config, store, &options, run, error);

    g_autoptr(MhRepository) repository = mh_repository_lock(store, config->lease, run, error);
    if (repository == NULL)
        return FALSE;
    gboolean is_done = back_up_and_prune(config, selection, repository, &options, run, error);
    mh_metrics_note_repository(config->metrics, repository);
    return is_done;
}
