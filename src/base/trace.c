#include "myhaul/base/trace.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

#include "myhaul/base/mutex.h"

struct MhTrace {
    pthread_mutex_t lock;
    char *path;
    FILE *file;
    gint64 began;
    guint graphs;
};

MhTrace *
mh_trace_new(const char *path, GError **error)
{
    FILE *file = fopen(path, "we");
    if (file == NULL) {
        mh_fail(error, MH_ERROR_USAGE, "--trace: cannot create %s: %s", path, g_strerror(errno));
        return NULL;
    }
    MhTrace *self = g_new(MhTrace, 1);
    *self = (MhTrace){ .path = g_strdup(path), .file = file, .began = g_get_monotonic_time() };
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

static json_int_t
since_start(const MhTrace *self, gint64 time)
{
    return time - self->began;
}

/* Takes over the record. A failure stays with the file until the end. */
static void
write_record(MhTrace *self, json_t *record)
{
    MH_LOCK_SCOPE(&self->lock);
    json_dumpf(record, self->file, JSON_COMPACT);
    fputc('\n', self->file);
    json_decref(record);
}

static guint
number_graph(MhTrace *self)
{
    MH_LOCK_SCOPE(&self->lock);
    return ++self->graphs;
}

guint
mh_trace_add_graph(MhTrace *self, guint workers)
{
    if (self == NULL)
        return 0;
    guint graph = number_graph(self);
    write_record(self, json_pack("{ss si si}", "kind", "graph", "graph", (int)graph, "workers", (int)workers));
    return graph;
}

void
mh_trace_add_job(MhTrace *self, const MhTracedJob *job)
{
    if (self == NULL)
        return;
    json_t *after = json_array();
    for (guint i = 0; i < job->after->len; i++)
        json_array_append_new(after, json_integer((json_int_t)g_array_index(job->after, guint64, i)));
    json_t *record = json_pack("{ss si sI ss sf so sI sI sI sI}", "kind", "job", "graph", (int)job->graph, "job",
                               (json_int_t)job->number, "work", job->work, "priority", job->priority, "after", after,
                               "submitter", (json_int_t)job->submitter, "submitted", since_start(self, job->submitted),
                               "started", since_start(self, job->started), "ended", since_start(self, job->ended));
    if (job->gate != 0)
        json_object_set_new(record, "gate", json_pack("{si si}", "id", (int)job->gate, "limit", (int)job->gate_limit));
    write_record(self, record);
}

void
mh_trace_add_wait(MhTrace *self, guint graph, gint64 started)
{
    if (self == NULL)
        return;
    write_record(self, json_pack("{ss si sI sI}", "kind", "wait", "graph", (int)graph, "started",
                                 since_start(self, started), "ended", since_start(self, g_get_monotonic_time())));
}

gboolean
mh_trace_finish(MhTrace *self, GError **error)
{
    if (self == NULL)
        return TRUE;
    write_record(self, json_pack("{ss sI}", "kind", "end", "ended", since_start(self, g_get_monotonic_time())));
    if (fflush(self->file) != 0)
        return mh_fail_errno(error, errno, "cannot write the trace %s", self->path);
    return !ferror(self->file) || mh_fail(error, MH_ERROR_FAILED, "cannot write all of the trace %s", self->path);
}

void
mh_trace_free(MhTrace *self)
{
    fclose(self->file);
    pthread_mutex_destroy(&self->lock);
    g_free(self->path);
    g_free(self);
}
