/* Filters that pass their bytes through another program. */
#pragma once

#include "myhaul/io/stream.h"

/* A program that encodes or decodes files in place of a compression. */
typedef struct {
    GStrv words;
    const char *suffix;
    GCancellable *cancellable;
} MhProgram;

/* These borrow `program`, and fail if it does. They take over `next` even if they return NULL. */
MhSink *mh_program_sink_new(MhSink *next, const MhProgram *program, GError **error);
MhSource *mh_program_source_new(MhSource *next, const MhProgram *program, GError **error);

/* A GSpawnChildSetupFunc that undoes in the child what myhaul has set for its own signals. */
void mh_reset_child_signals(gpointer data);
