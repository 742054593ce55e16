#include "myhaul/repo/find_dump.h"

#include "myhaul/base/text.h"

static const MhBackup *
choose_backup(const MhRepository *repository, const char *before_text, MhLog *log, GError **error)
{
    const char *location = mh_repository_location(repository);
    const GPtrArray *backups = mh_repository_backups(repository);
    gint64 before = G_MAXINT64;
    if (before_text != NULL && !mh_text_parse_time(before_text, &before)) {
        mh_fail(error, MH_ERROR_USAGE,
                "--before takes a time such as 2026-01-31, '2026-01-31 14:30' or 2026-01-31T14:30:00Z, not '%s'",
                before_text);
        return NULL;
    }
    const MhBackup *backup = mh_repository_newest(repository, before);
    const char *damaged = backup != NULL ? mh_repository_find_damaged(repository, backup, before) : NULL;
    if (damaged != NULL) {
        mh_fail(error, MH_ERROR_DAMAGED,
                "the backup to take, %s, has no sound manifest. To use the one before it, name the folder %s/%s",
                damaged, location, backup->name);
        return NULL;
    }
    if (backups->len == 0) {
        mh_fail(error, MH_ERROR_DAMAGED, "the repository %s holds no whole backup", location);
    } else if (backup == NULL) {
        g_autofree char *time = mh_text_time(before);
        mh_fail(error, MH_ERROR_USAGE, "%s holds no backup from before %s. Its oldest is from %s", location, time,
                ((const MhBackup *)backups->pdata[0])->manifest.time);
    } else {
        mh_log(log, MH_LOG_INFO, "using the backup %s, with the data of %s", backup->name, backup->manifest.time);
        if (backup->manifest.shrunken != NULL)
            mh_log(log, MH_LOG_WARNING, "the backup %s %s. --before takes an older one", backup->name,
                   backup->manifest.shrunken);
        if (mh_time_is_ahead(backup->time))
            mh_log(log, MH_LOG_WARNING, "the backup %s is dated ahead of this host's clock, and may not be the newest",
                   backup->name);
    }
    return backup;
}

MhStorage *
mh_choose_dump(MhStore *store, const char *before, const MhRun *run, GError **error)
{
    gboolean is_repository = FALSE;
    if (!mh_store_is_repository(store, &is_repository, error))
        return NULL;
    if (!is_repository && before != NULL) {
        mh_fail(error, MH_ERROR_USAGE, "--before chooses among the backups of a repository, and %s is none",
                store->location);
        return NULL;
    }
    if (!is_repository)
        return mh_store_open(store, NULL, error);
    g_autoptr(MhRepository) repository = mh_repository_open(store, run, error);
    const MhBackup *backup = repository != NULL ? choose_backup(repository, before, run->log, error) : NULL;
    return backup != NULL ? mh_store_open(store, backup->name, error) : NULL;
}
