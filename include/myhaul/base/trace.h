/* The file of --trace: when each job ran and what it waited for, as a JSON object on each line. Any thread may call,
 * and every function does nothing without a trace. Times are those of g_get_monotonic_time(). */
#pragma once

#include "myhaul/base/error.h"

typedef struct MhTrace MhTrace;

typedef struct {
    guint graph;
    guint64 number; /* in its graph, from 1 */
    const char *work;
    double priority;
    guint gate; /* numbered in its graph from 1, or 0 */
    guint gate_limit;
    GArray *after;     /* guint64: the jobs that it waits for */
    guint64 submitter; /* the job that has submitted it, or 0 for a thread that is no worker */
    gint64 submitted;
    gint64 started;
    gint64 ended;
} MhTracedJob;

MhTrace *mh_trace_new(const char *path, GError **error);
/* Returns the number of a new graph of jobs, or 0 without a trace. */
guint mh_trace_add_graph(MhTrace *self, guint workers);
void mh_trace_add_job(MhTrace *self, const MhTracedJob *job);
/* From `started` until now, a thread has waited for all jobs of the graph. */
void mh_trace_add_wait(MhTrace *self, guint graph, gint64 started);
/* Records the end of the run, and fails if anything could not be written. */
gboolean mh_trace_finish(MhTrace *self, GError **error);
void mh_trace_free(MhTrace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTrace, mh_trace_free)
