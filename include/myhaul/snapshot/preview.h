/* How a snapshot would be locked, found without taking a lock. */
#pragma once

#include "myhaul/server/conn.h"
#include "myhaul/snapshot/lock_options.h"

typedef struct {
    MhLockMethod method;
    GPtrArray *obstacles; /* sentences: why it would fail */
    GPtrArray *advice;    /* sentences: privileges that would make it better, and whom it would hold up */
} MhLockPreview;

/* Replaces MH_LOCK_AUTO by the first method that the account's grants allow, and adds to both lists. */
gboolean mh_lock_preview(MhLockPreview *self, MhConn *conn, const GPtrArray *objects, GError **error);
