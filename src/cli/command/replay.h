/* A stored dump, narrowed by the filters and adapted to its target, and the passes that commands make over it. */
#pragma once

#include "input.h"

typedef struct {
    const MhConfig *config;
    const MhRun *run;
    GTimer *timer;
    MhSelection *selection;
    MhAdapter *adapter;
    MhArchive *archive;
    MhCatalog *selected; /* the archive's */
} MhReplay;

/* Borrows its arguments. */
MhReplay *mh_replay_new(const MhConfig *config, MhInput *input, GError **error);
/* Takes over `consumer`. `target` may be NULL. */
gboolean mh_replay_into(MhReplay *self, MhServer *target, MhConsumer *consumer, GError **error);
gboolean mh_replay_verify_files(MhReplay *self, const MhRun *run, GError **error);
gboolean mh_replay_verify_server(MhReplay *self, GError **error);
/* Logs the closing line, with the time that all passes took. `left_out` and `remark` may be NULL. */
void mh_replay_summarize(MhReplay *self, const char *verb, const MhProgressTotals *left_out, const char *remark);
void mh_replay_free(MhReplay *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhReplay, mh_replay_free)
