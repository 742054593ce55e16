#include "location.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

MhStore *
mh_location_open_at(const MhConfig *config, const char *location, const MhRun *run, GError **error)
{
    const MhStoreOptions options = { .environment = environ,
                                     .threads = run->threads,
                                     .connect_timeout = config->server.connect_timeout,
                                     .timeout = config->server.timeout,
                                     .log = run->log,
                                     .cancellable = run->cancellable };
    return mh_store_new(location, &options, error);
}

MhStore *
mh_location_open(const MhConfig *config, const MhRun *run, GError **error)
{
    return mh_location_open_at(config, config->location, run, error);
}

static const MhBackup *
choose_backup(const MhConfig *config, const MhRepository *repository, MhLog *log, GError **error)
{
    const GPtrArray *backups = mh_repository_backups(repository);
    gint64 before = G_MAXINT64;
    if (config->before != NULL && !mh_text_parse_time(config->before, &before)) {
        mh_fail(error, MH_ERROR_USAGE,
                "--before takes a time such as 2026-01-31, '2026-01-31 14:30' or 2026-01-31T14:30:00Z, not '%s'",
                config->before);
        return NULL;
    }
    const MhBackup *backup = mh_repository_newest(repository, before);
    const char *damaged = backup != NULL ? mh_repository_find_damaged(repository, backup, before) : NULL;
    if (damaged != NULL) {
        mh_fail(error, MH_ERROR_DAMAGED,
                "the backup to take, %s, has no sound manifest. To use the one before it, name the folder %s/%s",
                damaged, config->location, backup->name);
        return NULL;
    }
    if (backups->len == 0) {
        mh_fail(error, MH_ERROR_DAMAGED, "the repository %s holds no whole backup", config->location);
    } else if (backup == NULL) {
        g_autofree char *time = mh_text_time(before);
        mh_fail(error, MH_ERROR_USAGE, "%s holds no backup from before %s. Its oldest is from %s", config->location,
                time, ((const MhBackup *)backups->pdata[0])->manifest.time);
    } else {
        mh_log(log, MH_LOG_INFO, "using the backup %s, with the data of %s", backup->name, backup->manifest.time);
        if (backup->manifest.lesser != NULL)
            mh_log(log, MH_LOG_WARNING, "the backup %s %s. --before takes an older one", backup->name,
                   backup->manifest.lesser);
        if (mh_time_is_ahead(backup->time))
            mh_log(log, MH_LOG_WARNING, "the backup %s is dated ahead of this host's clock, and may not be the newest",
                   backup->name);
    }
    return backup;
}

static MhStorage *
choose_storage(const MhConfig *config, MhStore *store, const MhRun *run, GError **error)
{
    gboolean is_repository = FALSE;
    if (!mh_store_is_repository(store, &is_repository, error))
        return NULL;
    if (!is_repository && config->before != NULL) {
        mh_fail(error, MH_ERROR_USAGE, "--before chooses among the backups of a repository, and %s is none",
                store->location);
        return NULL;
    }
    if (!is_repository)
        return store->open(store, NULL, error);
    g_autoptr(MhRepository) repository = mh_repository_open(store, run, error);
    const MhBackup *backup = repository != NULL ? choose_backup(config, repository, run->log, error) : NULL;
    return backup != NULL ? store->open(store, backup->name, error) : NULL;
}

gboolean
mh_location_read_identities(const MhConfig *config, MhStorage *storage, GError **error)
{
    if (config->identities == NULL)
        return TRUE;
    storage->keys = mh_keys_new_for_identities(config->identities, error);
    return storage->keys != NULL || mh_fail_while(error, "--identity");
}

MhStorage *
mh_location_choose_dump(const MhConfig *config, MhStore *store, const MhRun *run, GError **error)
{
    g_autoptr(MhStorage) storage = choose_storage(config, store, run, error);
    return storage != NULL && mh_location_read_identities(config, storage, error) ? g_steal_pointer(&storage) : NULL;
}

MhStore *
mh_location_open_to_read(const MhConfig *config, const MhRun *run, GError **error)
{
    return g_file_test(config->location, G_FILE_TEST_IS_REGULAR) ? mh_tar_store_new(config->location, error)
                                                                 : mh_location_open(config, run, error);
}

gboolean
mh_location_is_stream(const MhConfig *config)
{
    struct stat status;
    return strcmp(config->location, "-") == 0 || (stat(config->location, &status) == 0 && S_ISFIFO(status.st_mode));
}

gboolean
mh_location_find_program(const MhConfig *config, const MhRun *run, MhProgram *program, MhStorage *storage,
                         GError **error)
{
    const char *suffix = config->filter_suffix;
    if (config->filter_command == NULL && suffix == NULL)
        return TRUE;
    if (config->filter_command == NULL || suffix == NULL || *suffix != '.' || !mh_is_word(suffix + 1, "._-"))
        return mh_fail(error, MH_ERROR_USAGE,
                       "--exec-per-thread and --exec-per-thread-extension go together, and the extension is like .lz4");
    *program = (MhProgram){ .suffix = suffix, .cancellable = run->cancellable };
    g_autofree char *path = g_shell_parse_argv(config->filter_command, NULL, &program->words, NULL)
                                ? g_find_program_in_path(program->words[0])
                                : NULL;
    storage->program = program;
    return path != NULL ||
           mh_fail(error, MH_ERROR_USAGE, "--exec-per-thread does not begin with a program that can be run");
}

MhStorage *
mh_location_open_dump(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhStore) store = mh_location_open_to_read(config, run, error);
    return store != NULL ? mh_location_choose_dump(config, store, run, error) : NULL;
}

gboolean
mh_location_read_recipients(const MhConfig *config, MhKeys **keys, GError **error)
{
    if (config->recipients == NULL)
        return TRUE;
    *keys = mh_keys_new_for_recipients(config->recipients, error);
    return *keys != NULL || mh_fail_while(error, "--encrypt-to");
}
