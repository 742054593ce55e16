/* Holds a server still, with no commit and no DDL, while someone else takes a snapshot of its files. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/server/server.h"
#include "myhaul/snapshot/lock_options.h"

typedef struct MhHold MhHold;

/* Takes the global read lock, whatever method the options name. */
MhHold *mh_hold_new(MhServer *server, const MhLockOptions *options, const MhRun *run, GError **error);
const MhOrigin *mh_hold_origin(const MhHold *self);
/* Fails unless the lock has been held without a break until now. */
gboolean mh_hold_check(MhHold *self, GError **error);
/* Lets the server go on, and fails if that leaves it otherwise than it was. */
gboolean mh_hold_release(MhHold *self, GError **error);
/* Releases it too, if that is not done yet. */
void mh_hold_free(MhHold *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhHold, mh_hold_free)
