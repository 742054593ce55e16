/* The dump engine: one snapshot of a server, as events. */
#pragma once

#include "myhaul/consumer.h"
#include "myhaul/run.h"
#include "myhaul/selection.h"
#include "myhaul/server.h"

typedef enum {
    MH_LOCK_AUTO,
    MH_LOCK_BACKUP,
    MH_LOCK_FTWRL,
    MH_LOCK_NONE,
} MhLockMethod;

/* In that order, ended by NULL. */
extern const char *const mh_lock_method_names[];

typedef struct {
    MhFormat format;
    MhCompression compression;
    guint64 chunk_size;
    char *where;
    MhLockMethod lock;
    guint lock_timeout; /* seconds */
} MhDumpOptions;

/* Writes the chunks to `storage` and sends the events to `consumer`. Returns the catalog of what was dumped. */
MhCatalog *mh_dump(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, MhStorage *storage,
                   MhConsumer *consumer, const MhRun *run, GError **error);
