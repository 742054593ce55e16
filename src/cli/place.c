#include "place.h"

#include "myhaul/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

MhStore *
mh_place_open(const MhConfig *config, const MhRun *run, GError **error)
{
    const MhStoreOptions options = { .environment = environ,
                                     .threads = run->threads,
                                     .connect_timeout = config->server.connect_timeout,
                                     .timeout = config->server.timeout,
                                     .log = run->log,
                                     .cancellable = run->cancellable };
    return mh_store_new(config->location, &options, error);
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

static gboolean
read_identities(const MhConfig *config, MhStorage *storage, GError **error)
{
    return config->identities == NULL ||
           (storage->keys = mh_keys_new_for_identities(config->identities, error)) != NULL ||
           mh_fail_while(error, "--identity");
}

MhStorage *
mh_place_choose_dump(const MhConfig *config, MhStore *store, const MhRun *run, GError **error)
{
    g_autoptr(MhStorage) storage = choose_storage(config, store, run, error);
    return storage != NULL && read_identities(config, storage, error) ? g_steal_pointer(&storage) : NULL;
}

MhStore *
mh_place_open_to_read(const MhConfig *config, const MhRun *run, GError **error)
{
    return g_file_test(config->location, G_FILE_TEST_IS_REGULAR) ? mh_tar_store_new(config->location, error)
                                                                 : mh_place_open(config, run, error);
}

gboolean
mh_place_is_stream(const MhConfig *config)
{
    struct stat status;
    return strcmp(config->location, "-") == 0 || (stat(config->location, &status) == 0 && S_ISFIFO(status.st_mode));
}

MhArchive *
mh_place_open_stream(const MhConfig *config, MhStorage **memory, const MhRun *run, GError **error)
{
    gboolean is_standard = strcmp(config->location, "-") == 0;
    *memory = mh_memory_storage_new(is_standard ? "the stream" : config->location);
    if (config->before != NULL || (is_standard && isatty(STDIN_FILENO))) {
        mh_fail(error, MH_ERROR_USAGE,
                config->before != NULL ? "--before chooses among the backups of a repository, and a stream is none"
                                       : "-d - reads a dump from a pipe, and standard input is a terminal");
        return NULL;
    }
    if (!read_identities(config, *memory, error))
        return NULL;
    /* Not blocking, since no signal would end a wait for the writer there. */
    int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(config->location, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        mh_fail(error, MH_ERROR_USAGE, "cannot open %s: %s", config->location, g_strerror(errno));
    return fd >= 0 ? mh_archive_open_stream(*memory, mh_pipe_source_new(fd, run->cancellable), run->cancellable, error)
                   : NULL;
}

MhStorage *
mh_place_open_dump(const MhConfig *config, const MhRun *run, GError **error)
{
    g_autoptr(MhStore) store = mh_place_open_to_read(config, run, error);
    return store != NULL ? mh_place_choose_dump(config, store, run, error) : NULL;
}

gboolean
mh_place_read_recipients(const MhConfig *config, MhKeys **keys, GError **error)
{
    return config->recipients == NULL || (*keys = mh_keys_new_for_recipients(config->recipients, error)) != NULL ||
           mh_fail_while(error, "--encrypt-to");
}
