/* A storage for copies of files that come only once, and may be needed again. They lie in scratch files, so nothing is
 * left of them when the process ends. Any thread may call. */
#pragma once

#include "myhaul/io/storage.h"

/* As a storage it can only be read. It takes on the keys of `origin`, which it borrows, and asks for any file that it
 * lacks. `origin` may be NULL. */
MhStorage *mh_stash_new(const char *directory, MhStorage *origin, GError **error);
/* Does nothing if it has that file. Fails rather than take the last of the disk's room. Files of one `group` are the
 * cheapest to release together. */
gboolean mh_stash_add(MhStorage *stash, const char *group, const char *path, GBytes *content, GError **error);
/* Gives back the room of those of the files that it has. Nobody may be reading them. `stash` may be NULL. */
void mh_stash_release(MhStorage *stash, const char *const *paths, guint count);
