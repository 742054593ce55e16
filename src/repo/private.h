/* What the parts of a repository share. */
#pragma once

#include "myhaul/repo/repository.h"

#define MH_STATE_FILE "myhaul-repository.json"

struct MhRepository {
    MhStore *store;
    const MhRun *run;
    GPtrArray *folders; /* the names of all that there were when it was opened */
    GPtrArray *backups;
    GPtrArray *unfinished;
    GPtrArray *damaged; /* the names of those that were backups, and have no sound manifest now */
    /* The names in the state file. One is put there before its folder is created or loses its manifest, so a folder
     * that is no backup is ours to remove only if it is named here. */
    GPtrArray *pending;
    gboolean has_state;
    const MhBackup *own; /* made by this run */
};

/* "2026-01-31T235959Z" */
char *mh_backup_name(gint64 time);
gboolean mh_is_backup_name(const char *name);
gboolean mh_names_include(const GPtrArray *names, const char *name);
/* `*backup` is NULL for a dump that is no backup. One that is not whole is MH_ERROR_DAMAGED. */
gboolean mh_backup_read(MhStore *store, const char *name, MhBackup **backup, GError **error);
/* Takes over a backup that this run has made. */
void mh_repository_adopt(MhRepository *self, MhBackup *backup);

gboolean mh_state_read(MhRepository *self, GError **error);
/* Makes `name`, or nothing for NULL, the only pending one. It confirms the lock first. */
gboolean mh_state_write(MhRepository *self, const char *name, GError **error);

/* Writes to `fresh`, which it takes over, but takes a chunk from `earlier_storage` if that has the same bytes. Borrows
 * the rest. */
MhStorage *mh_sharing_storage_new(MhStorage *fresh, MhStorage *earlier_storage, const MhArchive *earlier,
                                  const MhRun *run, GError **error);
/* Of the files that have been shared so far. */
guint64 mh_sharing_storage_bytes(MhStorage *storage);

/* Says in `lesser` how a new backup with these files falls short, if it does. */
gboolean mh_judge_new_backup(const MhRepository *self, MhManifest *manifest, const GPtrArray *files, GError **error);

/* The selection for a manifest, which is small and never encrypted: a value that is long is a hash, and one that is
 * secret a code that only the holder of a public key can compute. */
GStrv mh_selection_record(const MhBackupOptions *options);
