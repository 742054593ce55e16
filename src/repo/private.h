/* What the parts of a repository share. */
#pragma once

#include <stdatomic.h>

#include "myhaul/layout/archive.h"
#include "myhaul/repo/repository.h"
#include "state.h"

struct MhRepository {
    MhStore *store;
    const MhRun *run;
    GPtrArray *folders; /* the names of all that there were when it was opened */
    GPtrArray *backups;
    GPtrArray *unfinished;
    GPtrArray *damaged; /* the names of those that were backups, and have no sound manifest now */
    MhRepositoryState state;
    const MhBackup *own; /* made by this run */
};

/* Takes over a backup that this run has made. */
void mh_repository_adopt(MhRepository *self, MhBackup *backup);

/* shrinkage.c: says in the manifest's `shrunken` how a new backup with these files falls short, if it does. */
gboolean mh_detect_shrinkage(const MhRepository *self, MhManifest *manifest, const GPtrArray *files, GError **error);

/* sharing.c: writes to `fresh`, which it takes over, but takes a chunk from `previous_storage` if that has the same
 * bytes. Borrows the rest, and adds the size of each shared file to `*shared_bytes`. */
MhStorage *mh_sharing_storage_new(MhStorage *fresh, MhStorage *previous_storage, const MhArchive *previous,
                                  const MhRun *run, atomic_ullong *shared_bytes, GError **error);
