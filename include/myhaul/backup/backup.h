/* One run of backup: dumps a server into a repository, and then prunes that. */
#pragma once

#include "myhaul/dump/dump.h"
#include "myhaul/repo/recorded_filters.h"
#include "myhaul/repo/repository.h"
#include "myhaul/repo/retention.h"

typedef struct {
    const MhServerOptions *server;
    const MhSelection *selection;
    const MhDumpOptions *dump;
    MhBackupOptions options;
    const MhRetention *retention;
} MhBackupJob;

/* Of the backup that was made. It is filled in even if the run fails later. */
typedef struct {
    guint64 rows;
    guint64 bytes;
    guint64 file_bytes;
    guint64 shared_bytes;
    guint64 flawed_objects;
    gboolean is_shrunken;
    double lock_seconds;
} MhBackupResult;

/* For MhBackupOptions: the options that make a backup less than the whole server at one instant. */
GStrv mh_backup_describe_selection(const MhSelection *selection, const MhDumpOptions *options);
/* `repository` must be locked. A backup with flawed objects is kept, and the run fails all the same. */
gboolean mh_backup(MhRepository *repository, const MhBackupJob *job, const MhRun *run, MhBackupResult *result,
                   GError **error);
