/* A table without a key has one reader, which would be slower than the server if it also wrote all rows. So while a
 * worker is idle, the reader only collects a chunk's rows in a batch, and leaves their writing to a job of its own. It
 * never waits for such a job: without room for a batch, it writes the chunk itself. The files are the same both ways.
 */
#include "key_range.h"

#include "myhaul/dump/restarts.h"
#include "myhaul/rows/checksum.h"
#include "myhaul/server/connection/session.h"
#include "myhaul/server/rows/row_stream.h"
#include "open_chunk.h"

#define BYTES_PER_ADMISSION ((guint64)64 * 1024)
#define LARGE_RESULT ((guint64)4 * 1024 * 1024)

struct MhRangeReader {
    MhKeyRange range;
    MhTableDump *dump;
    guint64 limit;
    gboolean may_hand_over;
    MhRangeResult result;
    MhChecksum written; /* of the rows in `result` as the server sent them, less those that `chunk` keeps count of */
    gboolean has_ended;
    GString *scratch;
    guint chunks;
    GStrv lower; /* of the latest chunk */
    guint64 admitted_bytes;

    MhOpenChunk *chunk;
    MhRowBatch *batch;    /* its rows, unless they are written as they come */
    gboolean keeps_count; /* its checksum is that of all its rows, as the server sent them */
    guint64 rows_before;  /* these two are `result` as it was when the chunk began */
    guint64 bytes_before;
    MhRowShare share; /* from a large row to the end of its chunk, whose buffers have grown with it */
};

void
mh_range_reader_free(MhRangeReader *self)
{
    g_string_free(self->scratch, TRUE);
    g_clear_pointer(&self->chunk, mh_open_chunk_free);
    g_clear_pointer(&self->batch, mh_row_batch_free);
    g_strfreev(self->lower);
    g_strfreev(self->result.rest);
    g_free(self);
}

static GStrv
key_of(const MhRangeReader *self, const MhValue *row)
{
    return mh_bound_of_row(self->dump->table->key, self->dump->key_positions, row);
}

/* Tables under LOCK TABLES are never slowed down, since their writers are waiting. */
static gboolean
throttle(const MhRangeReader *self, guint64 bytes, GError **error)
{
    if (mh_snapshot_holds(self->dump->context->snapshot, self->dump->table))
        return TRUE;
    return mh_dump_watch_admit(self->dump->context->watch, bytes, error);
}

static gboolean
throttle_for_new_rows(MhRangeReader *self, GError **error)
{
    guint64 bytes = self->result.bytes - self->admitted_bytes;
    self->admitted_bytes = self->result.bytes;
    return throttle(self, bytes, error);
}

static gboolean
write_batch(MhOpenChunk *chunk, MhRowBatch *batch, GError **error)
{
    for (const MhValue *row = mh_row_batch_next(batch); row != NULL; row = mh_row_batch_next(batch))
        if (!mh_open_chunk_add(chunk, row, error))
            return FALSE;
    return TRUE;
}

typedef struct {
    MhTableDump *dump;
    MhOpenChunk *chunk;
    MhRowBatch *batch;
} Handover;

static void
handover_free(gpointer data)
{
    Handover *self = data;
    mh_open_chunk_free(self->chunk);
    mh_row_batch_free(self->batch);
    g_free(self);
}

static gboolean
run_handover(gpointer data, G_GNUC_UNUSED guint worker, GError **error)
{
    const Handover *self = data;
    gboolean is_written = write_batch(self->chunk, self->batch, error);
    if (!is_written || !mh_open_chunk_finish(self->chunk, NULL, error))
        return mh_fail_while(error, "cannot dump %s", self->dump->table->label);
    return mh_table_dump_end_job(self->dump, error);
}

static void
hand_over(MhRangeReader *self)
{
    const Handover handover = { self->dump, g_steal_pointer(&self->chunk), g_steal_pointer(&self->batch) };
    mh_table_dump_add_job(self->dump);
    mh_jobs_run(self->dump->context->jobs, "write chunk", run_handover, g_memdup2(&handover, sizeof handover),
                handover_free, G_MAXDOUBLE, NULL);
}

static MhChecksum
checksum_so_far(const MhRangeReader *self)
{
    MhChecksum sum = self->chunk != NULL && self->keeps_count ? mh_open_chunk_checksum(self->chunk) : (MhChecksum){ 0 };
    mh_checksum_merge(&sum, &self->written);
    return sum;
}

static gboolean
finish_chunk(MhRangeReader *self, GStrv upper, GError **error)
{
    self->written = checksum_so_far(self);
    if (self->batch != NULL)
        hand_over(self);
    g_autoptr(MhOpenChunk) chunk = g_steal_pointer(&self->chunk);
    if (chunk != NULL && !mh_open_chunk_finish(chunk, upper, error))
        return FALSE;
    return throttle_for_new_rows(self, error);
}

static void
begin_chunk(MhRangeReader *self)
{
    const MhDumpContext *context = self->dump->context;
    gboolean is_one_of_several =
        self->chunks > 0 || self->range.estimated_rows * self->range.row_size > 2 * context->options->chunk_size;
    if (self->may_hand_over && is_one_of_several && mh_jobs_have_idle_worker(context->jobs))
        self->batch = mh_row_batch_new(context->batches, self->dump->selected->len);
    g_autofree char *order = g_strdup_printf("%s.%010u", self->range.order, self->chunks++);
    self->chunk = mh_open_chunk_new(self->dump, order, self->lower, self->range.is_zero_length);
    self->keeps_count = self->batch == NULL && !self->dump->table->is_masked;
    self->rows_before = self->result.rows;
    self->bytes_before = self->result.bytes;
}

/* Tables under LOCK TABLES never wait, since their writers do. */
static gboolean
make_room(MhRangeReader *self, guint64 row_size, GError **error)
{
    if (row_size > MH_LARGE_ROW)
        return mh_snapshot_holds(self->dump->context->snapshot, self->dump->table) ||
               mh_row_share_cover(&self->share, row_size, error);
    if (self->chunk == NULL)
        mh_row_share_release(&self->share);
    return TRUE;
}

static gboolean
store_row(MhRangeReader *self, const MhValue *row, gsize size, GError **error)
{
    /* A large row stays with the thread that has the share for it. */
    if (self->batch != NULL && size > MH_LARGE_ROW) {
        g_autoptr(MhRowBatch) batch = g_steal_pointer(&self->batch);
        if (!write_batch(self->chunk, batch, error))
            return FALSE;
    }
    if (self->batch == NULL)
        return mh_open_chunk_add(self->chunk, row, error);
    mh_row_batch_add(self->batch, row);
    return TRUE;
}

static gboolean
add_row(MhRangeReader *self, const MhValue *row, gsize size, GError **error)
{
    const MhDumpOptions *options = self->dump->context->options;
    gboolean is_full = self->chunk != NULL && (self->result.bytes - self->bytes_before >= options->chunk_size ||
                                               self->result.rows - self->rows_before == options->chunk_rows);
    if (is_full) {
        g_strfreev(self->lower);
        self->lower = key_of(self, row);
        if (!finish_chunk(self, self->lower, error))
            return FALSE;
    }
    if (!make_room(self, size, error))
        return FALSE;
    if (self->chunk == NULL)
        begin_chunk(self);
    if (!self->keeps_count)
        mh_checksum_add(&self->written, row, self->dump->table->columns->len, self->scratch);
    if (!store_row(self, row, size, error))
        return FALSE;
    self->result.rows++;
    /* Where a chunk ends must not depend on who writes it. */
    if (self->may_hand_over)
        self->result.bytes += mh_row_batch_measure(row, self->dump->selected->len);
    else
        self->result.bytes = self->bytes_before + mh_open_chunk_bytes(self->chunk);
    return self->result.bytes - self->admitted_bytes < BYTES_PER_ADMISSION || throttle_for_new_rows(self, error);
}

/* A warning here means a value that was cut, or a bound that the server did not take as it was meant. */
static gboolean
check_warnings(const MhRangeReader *self, MhRowStream *rows, GError **error)
{
    g_autoptr(GString) warnings = g_string_new(NULL);
    if (mh_row_stream_take_warnings(rows, warnings) == 0)
        return TRUE;
    if (self->dump->table->where == NULL || self->dump->table->is_masked)
        return mh_fail(error, MH_ERROR_FAILED, "the server warned while it was read: %s", warnings->str);
    if (self->range.lower == NULL)
        mh_log(self->dump->context->run->log, MH_LOG_WARNING, "%s, with --where: %s", self->dump->table->label,
               warnings->str);
    return TRUE;
}

static gboolean
fail_for_other_rows(GError **error)
{
    g_set_error_literal(error, MH_DUMP_ERROR, MH_DUMP_ERROR_UNREPEATABLE,
                        "a connection was lost while it was read, and another one gives other rows");
    return FALSE;
}

/* No order of rows is taken on trust, as a table without a key promises none. If the same rows come first, then those
 * that follow are exactly the ones still missing. */
static gboolean
skip_written(MhRangeReader *self, MhRowStream *rows, GError **error)
{
    MhChecksum written = checksum_so_far(self);
    MhChecksum skipped = { 0 };
    for (guint64 bytes = 0; skipped.rows < written.rows; bytes += self->range.row_size) {
        if (bytes >= BYTES_PER_ADMISSION) {
            if (!throttle(self, bytes, error))
                return FALSE;
            bytes = 0;
        }
        const MhValue *row = NULL;
        if (!mh_row_stream_next(rows, &row, error))
            return FALSE;
        if (row == NULL)
            break;
        mh_checksum_add(&skipped, row, self->dump->table->columns->len, self->scratch);
    }
    return mh_checksum_equal(&skipped, &written) || fail_for_other_rows(error);
}

static gboolean
take_row(MhRangeReader *self, const MhValue *row, gsize size, GError **error)
{
    gboolean is_beyond_limit = self->limit > 0 && self->result.rows == self->limit;
    if (self->has_ended)
        return is_beyond_limit || fail_for_other_rows(error);
    if (!is_beyond_limit)
        return add_row(self, row, size, error);
    g_strfreev(self->result.rest);
    self->result.rest = key_of(self, row);
    return TRUE;
}

static gboolean
stream_rows(MhRangeReader *self, MhConn *conn, GError **error)
{
    const MhObject *table = self->dump->table;
    const MhRange query = { .table = table,
                            .lower = self->range.lower,
                            .upper = self->range.upper,
                            .partition = self->range.partition,
                            .condition = table->where,
                            .zero_length_versions = self->range.is_zero_length };
    MhReadOrder order = { .ordered = TRUE, .limit = self->limit > 0 ? self->limit + 1 : 0 };
    /* A row's size is known only once it is here, so until then the estimate has to do. */
    if (!make_room(self, self->range.row_size, error))
        return FALSE;
    if (self->range.estimated_rows * self->range.row_size >= LARGE_RESULT && !mh_conn_widen_buffer(conn, error))
        return FALSE;
    g_autoptr(MhRowStream) rows = mh_conn_read(conn, self->dump->selected, &query, order, error);
    if (rows == NULL || !skip_written(self, rows, error))
        return FALSE;
    for (const MhValue *row = NULL; mh_row_stream_next(rows, &row, error);) {
        if (row == NULL)
            return check_warnings(self, rows, error);
        if (!take_row(self, row, mh_row_stream_row_size(rows), error))
            return FALSE;
    }
    return FALSE;
}

MhRangeReader *
mh_range_reader_new(const MhKeyRange *range, guint64 limit)
{
    const MhDumpContext *context = range->dump->context;
    MhRangeReader *self = g_new(MhRangeReader, 1);
    *self = (MhRangeReader){ .range = *range,
                             .dump = range->dump,
                             .limit = limit,
                             .may_hand_over =
                                 range->dump->table->key->len == 0 && !range->is_zero_length && !context->is_stream,
                             .share.budget = context->large_rows,
                             .scratch = g_string_new(NULL),
                             .lower = g_strdupv(range->lower) };
    return self;
}

static gboolean
read_range(MhRangeReader *self, MhConn *conn, GError **error)
{
    if (!stream_rows(self, conn, error))
        return FALSE;
    if (self->has_ended)
        return TRUE;
    self->has_ended = TRUE;
    atomic_fetch_add(&self->dump->rows, self->result.rows);
    atomic_fetch_add(&self->dump->ranges_read, 1);
    return self->chunk == NULL ||
           finish_chunk(self, self->result.rest != NULL ? self->result.rest : self->range.upper, error);
}

gboolean
mh_range_reader_read(MhRangeReader *self, MhConn *conn, GError **error)
{
    gboolean is_read = read_range(self, conn, error);
    /* After a lost connection the reader waits for a thread, which must not be waiting for its share. */
    mh_row_share_release(&self->share);
    return is_read;
}

const MhRangeResult *
mh_range_reader_result(const MhRangeReader *self)
{
    return &self->result;
}
