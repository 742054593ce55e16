#include "commands.h"
#include "info_report.h"
#include "output.h"
#include "place.h"
#include "repository_report.h"

#include "myhaul/text.h"

static gboolean
check_age(const MhConfig *config, const char *what, const char *text, GError **error)
{
    gint64 time = 0;
    if (config->max_age == 0)
        return TRUE;
    if (!mh_text_parse_time(text, &time) || mh_time_is_ahead(time))
        return mh_fail(error, MH_ERROR_FAILED, "the age of %s is unknown, since it is dated %s", what, text);
    gint64 seconds = mh_time_now() - time;
    g_autofree char *age = mh_text_duration((double)MAX(seconds, 0));
    g_autofree char *limit = mh_text_duration(config->max_age);
    return seconds <= config->max_age ||
           mh_fail(error, MH_ERROR_FAILED, "%s is %s old, and --max-age is %s", what, age, limit);
}

static gboolean
show_repository(const MhConfig *config, MhStore *store, const MhRun *run, GError **error)
{
    g_autoptr(MhRepository) repository = mh_repository_open(store, run, error);
    if (repository == NULL)
        return FALSE;
    g_autofree char *report =
        config->json ? mh_repository_report_json(repository) : mh_repository_report_text(repository);
    if (!mh_output_print(report, error))
        return FALSE;
    const MhBackup *newest = mh_repository_newest(repository, G_MAXINT64);
    if (newest == NULL)
        return config->max_age == 0 || mh_fail(error, MH_ERROR_FAILED, "%s holds no whole backup", store->location);
    g_autofree char *what = g_strdup_printf("the newest backup, %s/%s,", store->location, newest->name);
    return check_age(config, what, newest->manifest.time, error);
}

static gboolean
show(const MhConfig *config, const char *location, const MhManifest *manifest, const MhArchive *archive, MhLog *log,
     GError **error)
{
    g_autofree char *report = config->replication_sql
                                  ? mh_replication_script(&config->replicate, mh_archive_catalog(archive), log, error)
                              : config->json ? mh_info_report_json(manifest, archive)
                                             : mh_info_report_text(manifest, archive);
    return report != NULL && mh_output_print(report, error) &&
           check_age(config, location, manifest->time != NULL ? manifest->time : manifest->started, error);
}

static gboolean
show_dump(const MhConfig *config, MhStorage *storage, const MhRun *run, GError **error)
{
    g_auto(MhManifest) manifest = { 0 };
    if (!mh_manifest_read(&manifest, storage, error))
        return FALSE;
    g_autoptr(MhArchive) archive = NULL;
    if ((manifest.encryption == NULL || storage->keys != NULL || config->replication_sql) &&
        (archive = mh_archive_open(storage, run->cancellable, error)) == NULL)
        return FALSE;
    return show(config, storage->location, &manifest, archive, run->log, error);
}

static gboolean
show_stream(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhStorage) memory = NULL;
    g_autoptr(MhArchive) archive = mh_place_open_stream(config, &memory, run, error);
    return archive != NULL && mh_archive_receive(archive, NULL, error) &&
           show(config, memory->location, mh_archive_manifest(archive), archive, run->log, error);
}

gboolean
mh_command_info(const MhConfig *config, const MhRun *run, GError **error)
{
    if (mh_place_is_stream(config))
        return show_stream(config, run, error);
    g_autoptr(MhStore) store = mh_place_open_to_read(config, run, error);
    gboolean is_listing = FALSE;
    if (store == NULL ||
        (config->before == NULL && !config->replication_sql && !mh_store_is_repository(store, &is_listing, error)))
        return FALSE;
    if (is_listing)
        return show_repository(config, store, run, error);
    g_autoptr(MhStorage) storage = mh_place_choose_dump(config, store, run, error);
    return storage != NULL && show_dump(config, storage, run, error);
}
