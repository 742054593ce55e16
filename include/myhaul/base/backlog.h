/* Independent jobs that run in the background, and make their producer wait when they fall too far behind. */
#pragma once

#include "myhaul/base/jobs.h"

typedef struct MhBacklog MhBacklog;

MhBacklog *mh_backlog_new(guint workers, gsize most_bytes, GError **error);
/* Takes over `data`, which holds `bytes` of memory. Fails if an earlier job has. Any thread may call. */
gboolean mh_backlog_add(MhBacklog *self, MhJobFunc func, gpointer data, GDestroyNotify destroy, gsize bytes,
                        GError **error);
/* Returns when all have run, or with the first error. */
gboolean mh_backlog_wait(MhBacklog *self, GError **error);
/* Drops those that have not started, and waits for the others. */
void mh_backlog_free(MhBacklog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhBacklog, mh_backlog_free)

typedef gboolean (*MhItemFunc)(gpointer item, gpointer data, GError **error);
/* Calls `func` for each item, up to the first failure. With fewer than two workers, it does so on this thread. */
gboolean mh_run_in_parallel(const GPtrArray *items, guint workers, MhItemFunc func, gpointer data,
                            GCancellable *cancellable, GError **error);
