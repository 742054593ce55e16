/* The file verifier: checks that every chunk is whole, with no server. */
#include "findings.h"
#include "myhaul/layout/chunk_file.h"
#include "myhaul/rows/checksum.h"

typedef struct {
    MhFindings *findings;
    MhChunk *chunk;
} ChunkJob;

static gboolean
check_rows(const MhFindings *findings, const MhChunk *chunk, GError **error)
{
    g_auto(MhRowShare) share = { .budget = findings->large_rows };
    if (!mh_row_share_cover(&share, chunk->checksum.largest_row, error))
        return FALSE;
    g_autoptr(MhRowReader) rows = mh_chunk_open_rows(findings->storage, findings->catalog, chunk, error);
    g_autoptr(GString) scratch = g_string_new(NULL);
    MhChecksum checksum = { 0 };
    for (;;) {
        const MhValue *row = NULL;
        if (rows == NULL || g_cancellable_set_error_if_cancelled(findings->run->cancellable, error))
            return FALSE;
        if (!mh_row_reader_next(rows, &row, error))
            return FALSE;
        if (row == NULL)
            break;
        mh_checksum_add(&checksum, row, chunk->table->columns->len, scratch);
    }
    if (checksum.rows != chunk->checksum.rows)
        return mh_fail(error, MH_ERROR_DAMAGED,
                       "it holds %" G_GUINT64_FORMAT " rows, not the %" G_GUINT64_FORMAT " recorded", checksum.rows,
                       chunk->checksum.rows);
    return (mh_checksum_equal(&checksum, &chunk->checksum) && checksum.largest_row == chunk->checksum.largest_row) ||
           mh_fail(error, MH_ERROR_DAMAGED, "its rows do not have the digest or the size recorded");
}

static gboolean
run_chunk(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const ChunkJob *job = data;
    MhFindings *findings = job->findings;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) root_cause = NULL;
    if (!check_rows(findings, job->chunk, &failure)) {
        if (!g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED) && !mh_propagate(&failure, error))
            return mh_fail_while(error, "cannot verify %s", job->chunk->file);
        /* A wrong hash says more than the garbled row that it led to. */
        mh_chunk_check_file(findings->storage, job->chunk, findings->run->cancellable, &root_cause);
        mh_findings_add(findings, "%s, of %s: %s", job->chunk->file, job->chunk->table->label,
                        (root_cause != NULL ? root_cause : failure)->message);
    }
    gint64 bytes = (gint64)job->chunk->bytes;
    mh_progress_advance(findings->run->progress, bytes, (gint64)job->chunk->checksum.rows, bytes);
    return TRUE;
}

static void
chunk_job_free(gpointer data)
{
    mh_chunk_unref(((ChunkJob *)data)->chunk);
    g_free(data);
}

static gboolean
verifier_chunk(MhConsumer *consumer, MhChunk *chunk, G_GNUC_UNUSED GError **error)
{
    ChunkJob *job = g_new(ChunkJob, 1);
    *job = (ChunkJob){ .findings = (MhFindings *)consumer, .chunk = mh_chunk_ref(chunk) };
    mh_jobs_run(job->findings->jobs, "verify file", run_chunk, job, chunk_job_free, (double)chunk->bytes, NULL);
    return TRUE;
}

MhConsumer *
mh_file_verifier_new(const MhRun *run)
{
    MhFindings *self = g_new0(MhFindings, 1);
    self->consumer = (MhConsumer){ .begin = mh_findings_begin,
                                   .chunk = verifier_chunk,
                                   .table_end = mh_consumer_ignore_table_end,
                                   .end = mh_findings_end,
                                   .free = mh_findings_free };
    self->run = run;
    self->verdict = "the dump is damaged";
    self->noun = "bad file";
    return &self->consumer;
}
