/* What load and copy share: the loader, and the replication that is set up around it. */
#pragma once

#include "cli/options/config.h"

#include "myhaul/layout/relay.h"

typedef struct {
    const MhConfig *config;
    const MhRun *run;
    const MhServerOptions *target;
    MhLoadOptions options;
    MhLoadState restore;
    MhReplicator *replicator; /* NULL without --replicate */
    gboolean is_checked;
    MhTuning *tuning;
    /* Called before anything is destroyed; may be NULL. */
    gboolean (*verify_files)(gpointer data, GError **error);
    gpointer data;
} MhLoading;

/* Borrows its arguments. */
MhLoading *mh_loading_new(const MhConfig *config, const MhSelection *selection, const MhRun *run);
/* One attempt, for a catalog that has been adapted. */
MhConsumer *mh_loading_consumer_new(MhLoading *self, MhServer *server, const MhRun *attempt);
/* For a dry run: adds what would refuse --disable-redo-log to `obstacles`. */
gboolean mh_loading_check_tuning(const MhLoading *self, MhServer *server, const MhCatalog *catalog,
                                 GPtrArray *obstacles, GError **error);
/* The obstacles to replication, which are none without --replicate. Prints the option-file lines that are missing. */
GPtrArray *mh_loading_check_replication(MhLoading *self, const MhCatalog *catalog, GError **error);

typedef gboolean (*MhProduceFunc)(gpointer data, MhConsumer *consumer, const MhRun *attempt, GError **error);
/* Loads rows that come once, and gives their totals. `attempt` must have a cancellable of its own. Returns what has
 * passed. */
MhRelay *mh_loading_run_live(MhLoading *self, MhAdapter *adapter, MhServer *server, MhRun *attempt,
                             MhProduceFunc produce, gpointer data, MhProgressTotals *totals, GError **error);

/* Puts the target's settings back, which freeing it does too. */
gboolean mh_loading_end_tuning(MhLoading *self, GError **error);
/* Adds the way out to a failure, and returns FALSE. */
gboolean mh_loading_explain(const MhLoading *self, GError **error);
/* For the closing line, or NULL. The caller owns the result. */
char *mh_loading_remark(const MhLoading *self);
/* Starts replication, if that was asked for. */
gboolean mh_loading_finish(MhLoading *self, GError **error);
void mh_loading_free(MhLoading *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLoading, mh_loading_free)
