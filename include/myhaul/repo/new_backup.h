/* A backup in the making. */
#pragma once

#include "myhaul/layout/archive.h"
#include "myhaul/repo/selection.h"

/* Dump into its storage and writer, and then finish it. Borrows its arguments. */
typedef struct MhNewBackup MhNewBackup;

MhNewBackup *mh_new_backup_new(MhRepository *repository, const MhBackupOptions *options, GError **error);
MhStorage *mh_new_backup_storage(const MhNewBackup *self);
MhConsumer *mh_new_backup_writer(const MhNewBackup *self);
/* For MhDumpOptions; NULL for an encrypted one. */
GHashTable *mh_new_backup_earlier_chunks(const MhNewBackup *self);
/* Returns the backup, which the repository now lists. */
const MhBackup *mh_new_backup_finish(MhNewBackup *self, GError **error);
/* Removes its files, unless the writer has ended. */
void mh_new_backup_free(MhNewBackup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhNewBackup, mh_new_backup_free)
