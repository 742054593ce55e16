/* Dated backups in a store, as docs/backups.md describes them. Use each object from one thread at a time. */
#pragma once

#include "myhaul/io/store.h"
#include "myhaul/layout/archive.h"

/* A dated folder with the manifest of a backup. */
typedef struct {
    char *name;
    gint64 time; /* of its snapshot, in seconds since 1970 */
    MhManifest manifest;
} MhBackup;

typedef struct MhRepository MhRepository;

gboolean mh_store_is_repository(MhStore *store, gboolean *is_repository, GError **error);
/* Lists the backups, of which a store that does not exist has none. Borrows its arguments. */
MhRepository *mh_repository_open(MhStore *store, const MhRun *run, GError **error);
/* Likewise, after taking the lock, which lasts as long as `store`. Only this one may be changed. */
MhRepository *mh_repository_lock(MhStore *store, guint lease, const MhRun *run, GError **error);
void mh_repository_free(MhRepository *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRepository, mh_repository_free)

const char *mh_repository_location(const MhRepository *self);
/* MhBackup, oldest first. */
const GPtrArray *mh_repository_backups(const MhRepository *self);
/* The names of the folders that a run is writing or removing, or was when it died. */
const GPtrArray *mh_repository_unfinished(const MhRepository *self);
/* The newest backup from before this time, or NULL. */
const MhBackup *mh_repository_newest(const MhRepository *self, gint64 before);
/* The name of a folder that was a backup until its manifest was lost or damaged, and that is newer than `backup` and
 * from before this time; or NULL. */
const char *mh_repository_find_damaged(const MhRepository *self, const MhBackup *backup, gint64 before);
/* Whether a backup's time is yet to come, which makes the order of backups unsure. */
gboolean mh_time_is_ahead(gint64 time);

/* Removes what unfinished runs have left. */
gboolean mh_repository_clear(MhRepository *self, GError **error);

/* How many backups to keep, and of how many days, weeks and months that have one. With all 0, all are kept. */
typedef struct {
    guint last;
    guint daily;
    guint weekly;
    guint monthly;
} MhRetention;

/* For each MhBackup, oldest first, why it is kept ("last, daily"), or NULL if it is not. A lesser one takes no place
 * from another, unless `accept_lesser`. All are kept, with a warning, while the newest is lesser or lies ahead. */
GPtrArray *mh_repository_judge(const MhRepository *self, const MhRetention *retention, gboolean accept_lesser);
/* Checks the hashes of the newest backup, unless this run has made it, or `reasons` keep all. */
gboolean mh_repository_check_survivor(MhRepository *self, const GPtrArray *reasons, GError **error);
/* Makes that check, and removes the backups that have no reason. */
gboolean mh_repository_prune(MhRepository *self, const GPtrArray *reasons, GError **error);

typedef struct {
    GStrv selection;             /* the options that narrow the backup */
    MhKeys *keys;                /* to encrypt to, or NULL */
    const GPtrArray *recipients; /* those keys, as they were given */
    gboolean share;
    gboolean accept_change;
} MhBackupOptions;

/* Fails with MH_ERROR_USAGE if the selection is not that of the newest backup. */
gboolean mh_repository_admit(const MhRepository *self, const MhBackupOptions *options, GError **error);
/* For a dry run: lists a backup as if it had just been made, and returns it. */
const MhBackup *mh_repository_imagine(MhRepository *self);

/* A backup in the making. Dump into its storage and writer, and then finish it. Borrows its arguments. */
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
