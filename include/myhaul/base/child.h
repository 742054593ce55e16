/* A program that myhaul runs for the user. */
#pragma once

#include "myhaul/base/error.h"
#include "myhaul/base/process_state.h"

/* The program ran, and did not succeed. The code is its status from waitpid(). */
#define MH_CHILD_ERROR (mh_child_error_quark())
GQuark mh_child_error_quark(void);

typedef struct MhChild MhChild;

/* Finds the program along PATH, but does not start it. Borrows `argv`. */
MhChild *mh_child_new(char **argv, MhProcessState state, GError **error);
/* It gets the three standard descriptors and no other. */
gboolean mh_child_start(MhChild *self, char **environment, GError **error);
/* Returns whether it has ended: as soon as it has, or after `span`, or on cancellation. */
gboolean mh_child_wait(MhChild *self, GTimeSpan span, GCancellable *cancellable);
/* Sends SIGTERM, if it runs. */
void mh_child_terminate(MhChild *self);
/* For one that has ended: fails unless its status was 0. */
gboolean mh_child_check(const MhChild *self, GError **error);
/* Waits for its end, if it runs. */
void mh_child_free(MhChild *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhChild, mh_child_free)
