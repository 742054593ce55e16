/* The dump engine: one snapshot of a server, as events. */
#pragma once

#include "myhaul/base/run.h"
#include "myhaul/model/consumer.h"
#include "myhaul/model/selection.h"
#include "myhaul/server/server.h"

typedef enum {
    MH_LOCK_AUTO,
    MH_LOCK_BACKUP,
    MH_LOCK_FTWRL,
    MH_LOCK_OPTIMISTIC,
    MH_LOCK_TABLES,
    MH_LOCK_SINGLE,
    MH_LOCK_NONE,
} MhLockMethod;

/* In that order, ended by NULL. */
extern const char *const mh_lock_method_names[];

typedef struct {
    MhFormat format;
    MhCompression compression;
    MhLayout layout;
    MhTextDialect spelling;
    guint64 chunk_size;
    guint64 chunk_rows; /* at most; 0 for any number */
    char *where;
    const GPtrArray *rules; /* the selection's MhRules; may be NULL */
    char *mask_key_file;
    MhLockMethod lock;
    guint lock_timeout; /* seconds */
    gboolean kill_long_queries;
    guint spared_seconds; /* for which a query may run before that applies */
    gboolean tries_proof; /* with MH_LOCK_NONE: is optimistic first, where that needs no lock */
    guint64 max_rate;     /* bytes of rows a second; 0 for no limit */
    char *max_load;       /* "Threads_running=50,…", or NULL */
    guint max_duration;   /* seconds; 0 for no limit */
    guint warn_history;   /* growth of InnoDB's history list that draws a warning */
    /* For a consumer that loads as it takes: several tables are read at once, rather than several parts of one. */
    gboolean spreads_tables;
    gboolean spares_ddl;     /* takes no lock against DDL, since that consumer works on the same server */
    gboolean tries_accounts; /* takes them unasked, or warns that it cannot */
    /* For a dump whose chunks are to match those before and after it: mh_object_key() of a table to its MhChunks in
     * the dump before, in key order. It is empty for the first. */
    GHashTable *earlier_chunks;
} MhDumpOptions;

/* Writes the chunks to `storage`, or without one lets them carry their bytes, and sends the events to `consumer`.
 * Returns the catalog of what was dumped. */
MhCatalog *mh_dump(MhServer *server, const MhSelection *selection, const MhDumpOptions *options, MhStorage *storage,
                   MhConsumer *consumer, const MhRun *run, GError **error);

/* What a dump would do. */
typedef struct {
    GPtrArray *objects;   /* MhObject, with estimated rows and bytes */
    GPtrArray *left_out;  /* the names of the databases that the filters leave out, system ones aside */
    MhLockMethod lock;    /* the one asked for, or the first that the account's grants allow */
    GPtrArray *obstacles; /* sentences: why the dump would fail */
    GPtrArray *advice;    /* sentences: privileges that would make it better, and whom it would hold up */
} MhDumpPlan;

/* Takes no lock, and reads no rows. */
MhDumpPlan *mh_dump_plan_new(MhServer *server, const MhSelection *selection, const MhDumpOptions *options,
                             const MhRun *run, GError **error);
void mh_dump_plan_free(MhDumpPlan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhDumpPlan, mh_dump_plan_free)

/* A server held still: no commit and no DDL. Of the options it heeds `lock_timeout` and `kill_long_queries`. */
typedef struct MhHold MhHold;

MhHold *mh_hold_new(MhServer *server, const MhDumpOptions *options, const MhRun *run, GError **error);
const MhOrigin *mh_hold_origin(const MhHold *self);
/* Fails unless the lock has been held without a break until now. */
gboolean mh_hold_check(MhHold *self, GError **error);
/* Lets the server go on, and fails if that leaves it otherwise than it was. */
gboolean mh_hold_release(MhHold *self, GError **error);
/* Releases it too, if that is not done yet. */
void mh_hold_free(MhHold *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhHold, mh_hold_free)
