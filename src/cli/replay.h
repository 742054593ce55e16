/* A stored dump, narrowed by the filters, and the passes that load and verify make over it. */
#pragma once

#include "config.h"

typedef struct MhReplay MhReplay;

typedef enum {
    MH_PASS_VERIFY_FILES,
    MH_PASS_LOAD,
    MH_PASS_VERIFY_SERVER,
} MhPass;

/* Opens the dump and then, if the command needs one, the server. Borrows its arguments. */
MhReplay *mh_replay_new(const MhConfig *config, const MhRun *run, GError **error);
gboolean mh_replay_pass(MhReplay *self, MhPass pass, GError **error);
/* Logs the closing line, with the time that all passes took. `remark` may be NULL. */
void mh_replay_summarize(MhReplay *self, const char *verb, const char *remark);
void mh_replay_free(MhReplay *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhReplay, mh_replay_free)
