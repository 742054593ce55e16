/* A backup in the making. */
#pragma once

#include "myhaul/layout/archive.h"
#include "myhaul/repo/recorded_filters.h"

/* What a backup's dump is to be given. The backup owns it. */
typedef struct {
    MhStorage *storage;
    MhConsumer *writer;
    GHashTable *previous_chunks; /* for MhDumpOptions; NULL for an encrypted backup */
} MhBackupOutput;

/* Dump into its output, and then finish it. Borrows its arguments. */
typedef struct MhNewBackup MhNewBackup;

MhNewBackup *mh_new_backup_new(MhRepository *repository, const MhBackupOptions *options, GError **error);
const MhBackupOutput *mh_new_backup_output(const MhNewBackup *self);
/* Returns the backup, which the repository now lists. */
const MhBackup *mh_new_backup_finish(MhNewBackup *self, GError **error);
/* Removes its files, unless the writer has ended. */
void mh_new_backup_free(MhNewBackup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhNewBackup, mh_new_backup_free)
