#include "table_dump.h"

#include "myhaul/base/mutex.h"
#include "myhaul/dump/restarts.h"
#include "myhaul/server/rows/bisect.h"
#include "myhaul/server/rows/partition_names.h"
#include "myhaul/snapshot/ddl_watch.h"

/* Enough ranges for the workers to end together, but not one for each chunk: each range ends with a short file. */
#define RANGES_PER_THREAD 4
/* A range is worth a whole chunk, unless the dump would then have fewer than this many for each thread. */
#define LEAST_RANGES_PER_THREAD ((guint64)2)
#define SMALLEST_RANGE ((guint64)4 * 1024 * 1024)
#define LARGEST_RANGE ((guint64)512 * 1024 * 1024)
/* Statistics can be far off. A query stops at this many times the expected rows, and the rest is cut again. */
#define OVERRUN 3
#define FEWEST_ROWS_PER_QUERY 100
/* Puts tables that hold up writers before all others. */
#define HELD_PRIORITY 1e18
/* New rows go to one end of a key. Once the range there exceeds twice this fraction of its table, that fraction is cut
 * off as a chunk of its own, so that the next backup can share all the rest. */
#define ENDS_PER_TABLE 32
/* That is not worth a file below both of these sizes, nor a scan where such a part has this many chunks anyway. */
#define SMALLEST_END_BYTES ((guint64)64 * 1024)
#define SMALLEST_END_ROWS 256
#define MOST_END_CHUNKS 4

static void
key_range_clear(gpointer data)
{
    MH_TAKE_OVER(data);
    MhKeyRange *range = data;
    g_clear_pointer(&range->reader, mh_range_reader_free);
    g_strfreev(range->lower);
    g_strfreev(range->upper);
    g_free(range->partition);
    g_free(range->order);
}

static void
key_range_unref(gpointer range)
{
    mh_box_release(range, key_range_clear);
}

static gboolean run_range(gpointer data, guint worker, GError **error);

/* Takes over a reference to `range`. */
static void
submit_job(MhKeyRange *range)
{
    MhTableDump *dump = range->dump;
    gboolean held = mh_snapshot_holds(dump->context->snapshot, dump->table);
    double size = (double)range->estimated_rows * (double)range->row_size;
    double priority = held ? HELD_PRIORITY + size * 1024 : size;
    mh_table_dump_add_job(dump);
    /* One that is half written holds memory, and perhaps an upload. */
    mh_jobs_run(dump->context->jobs, "dump range", run_range, range, key_range_unref,
                range->reader != NULL ? G_MAXDOUBLE : priority, held ? dump->context->holder_gate : dump->gate);
}

/* Submits a copy of `model`, with `step` appended to its order. */
static void
submit_range(const MhKeyRange *model, const char *step)
{
    MhKeyRange *range = g_atomic_rc_box_new(MhKeyRange);
    *range = *model;
    range->lower = g_strdupv(model->lower);
    range->upper = g_strdupv(model->upper);
    range->partition = g_strdup(model->partition);
    range->order = g_strconcat(model->order, step, NULL);
    range->reader = NULL;
    range->is_handed_on = FALSE;
    submit_job(range);
}

/* Returns FALSE, and does nothing, without a bound. */
static gboolean
submit_halves(MhKeyRange before, GStrv bound, MhKeyRange after)
{
    if (bound == NULL)
        return FALSE;
    before.upper = after.lower = bound;
    submit_range(&before, "a");
    submit_range(&after, "b");
    return TRUE;
}

static MhRange
keys_of(const MhKeyRange *range)
{
    return (MhRange){ .table = range->dump->table, .lower = range->lower, .upper = range->upper };
}

static gboolean
cut_by_key(const MhKeyRange *range, MhConn *conn, gboolean *was_cut, GError **error)
{
    MhRange keys = keys_of(range);
    g_auto(GStrv) bound = NULL;
    double share = 0;
    if (!mh_bisect(conn, &keys, &bound, &share, error))
        return FALSE;
    MhKeyRange before = *range;
    MhKeyRange after = *range;
    before.estimated_rows = (guint64)((double)range->estimated_rows * share);
    after.estimated_rows -= MAX(before.estimated_rows, 1);
    *was_cut = submit_halves(before, bound, after);
    return TRUE;
}

static void
cover_previous(MhKeyRange *range, const MhPreviousChunk *previous, guint count)
{
    MhPreviousChunk sum = mh_previous_chunks_sum(previous, count);
    range->previous = previous;
    range->previous_count = count;
    range->estimated_rows = MAX(sum.rows, 1);
    range->row_size = MAX(sum.bytes / range->estimated_rows, 1);
}

/* Cuts where the previous backup did. If that fails, the rows of all but the first of its chunks are gone. */
static gboolean
cut_as_before(MhKeyRange *range, MhConn *conn, gboolean *was_cut, GError **error)
{
    MhRange keys = keys_of(range);
    while (range->previous_count > 1 && !*was_cut) {
        guint middle = range->previous_count / 2;
        g_auto(GStrv) bound = NULL;
        if (!mh_seek_key(conn, &keys, range->previous[middle].lower, &bound, error))
            return FALSE;
        MhKeyRange after = *range;
        cover_previous(&after, range->previous + middle, range->previous_count - middle);
        cover_previous(range, range->previous, middle);
        *was_cut = submit_halves(*range, bound, after);
    }
    if (range->previous_count == 1 && range->previous->is_unread)
        range->previous_count = 0;
    return TRUE;
}

/* It counts the rows, since statistics are at their worst after the bulk load that precedes many a first backup. */
static gboolean
cut_growing_end(const MhKeyRange *range, MhConn *conn, gboolean *was_cut, GError **error)
{
    const MhTableDump *dump = range->dump;
    const MhDumpOptions *options = dump->context->options;
    if (options->previous_chunks == NULL || dump->table->key->len == 0 || range->is_growing_end)
        return TRUE;
    gboolean is_descending = ((const MhColumn *)dump->table->key->pdata[0])->descending;
    guint64 table_rows = dump->previous_rows > 0 ? dump->previous_rows : dump->table->rows;
    if ((is_descending ? range->lower : range->upper) != NULL ||
        table_rows / ENDS_PER_TABLE * range->row_size > MOST_END_CHUNKS * options->chunk_size)
        return TRUE;

    MhRange keys = keys_of(range);
    g_autoptr(GString) source = g_string_new(NULL);
    mh_sql_append_range(source, &keys);
    g_autofree char *count = mh_conn_query_text(conn, error, "SELECT COUNT(*)%s", source->str);
    if (count == NULL)
        return FALSE;
    guint64 rows = g_ascii_strtoull(count, NULL, 10);
    guint64 end_rows = MAX(table_rows, rows) / ENDS_PER_TABLE + 1;
    if (rows <= 2 * end_rows || (rows <= SMALLEST_END_ROWS && rows * range->row_size <= SMALLEST_END_BYTES))
        return TRUE;
    g_auto(GStrv) bound = NULL;
    if (!mh_read_key(conn, &keys, !is_descending, end_rows, &bound, error))
        return FALSE;
    MhKeyRange end = *range;
    MhKeyRange rest = *range;
    end.is_growing_end = TRUE;
    end.estimated_rows = end_rows;
    rest.estimated_rows = rows - end_rows;
    end.previous_count = rest.previous_count = 0;
    *was_cut = submit_halves(is_descending ? end : rest, bound, is_descending ? rest : end);
    return TRUE;
}

static gboolean
cut_by_partition(const MhKeyRange *range, MhConn *conn, gboolean *was_cut, GError **error)
{
    g_autoptr(GPtrArray) partitions = mh_list_partitions(conn, range->dump->table, error);
    if (partitions == NULL)
        return FALSE;
    *was_cut = partitions->len > 1;
    for (guint i = 0; *was_cut && i < partitions->len; i++) {
        MhKeyRange part = *range;
        part.partition = partitions->pdata[i];
        part.estimated_rows /= partitions->len;
        g_autofree char *step = g_strdup_printf("%05u", i);
        submit_range(&part, step);
    }
    return TRUE;
}

static gboolean
cut(MhKeyRange *range, MhConn *conn, gboolean *was_cut, GError **error)
{
    const MhTableDump *dump = range->dump;
    if (!cut_as_before(range, conn, was_cut, error))
        return FALSE;
    /* A history cannot be read by partition. */
    gboolean is_large = !*was_cut && range->previous_count == 0 && range->estimated_rows > 1 &&
                        range->partition == NULL && (dump->table->key->len > 0 || dump->table->row_start == NULL) &&
                        range->estimated_rows * range->row_size > dump->range_size * 3 / 2;
    if (is_large && !(dump->table->key->len > 0 ? cut_by_key : cut_by_partition)(range, conn, was_cut, error))
        return FALSE;
    return *was_cut || cut_growing_end(range, conn, was_cut, error);
}

static guint64
rule_limit(const MhKeyRange *range)
{
    return mh_table_rules_limit(range->dump->context->rules, range->dump->table);
}

static MhRangeReader *
new_reader(const MhKeyRange *range)
{
    const MhTableDump *dump = range->dump;
    /* A load can make such versions only while the table has no current rows, so their chunks must come first. */
    if (range->is_zero_length) {
        MhKeyRange versions = *range;
        versions.order = (char *)"-";
        return mh_range_reader_new(&versions, 0);
    }
    if (rule_limit(range) > 0 || dump->table->key->len == 0)
        return mh_range_reader_new(range, rule_limit(range));
    guint64 limit = MAX(OVERRUN * dump->range_size / range->row_size, FEWEST_ROWS_PER_QUERY);
    if (range->previous_count > 0)
        limit = MAX(limit, OVERRUN * range->estimated_rows);
    return mh_range_reader_new(range, limit);
}

/* Submits what the range's reader has left unread. */
static gboolean
submit_rest(const MhKeyRange *range, MhConn *conn, GError **error)
{
    const MhRangeResult *result = mh_range_reader_result(range->reader);
    MhKeyRange rest = *range;
    if (range->is_zero_length) {
        rest.is_zero_length = FALSE;
        submit_range(&rest, "");
        return TRUE;
    }
    if (result->rest == NULL || rule_limit(range) > 0)
        return TRUE;
    rest.lower = result->rest;
    rest.previous_count = 0;
    rest.row_size = MAX(result->bytes / result->rows, 1);
    MhRange keys = keys_of(&rest);
    if (!mh_estimate_rows(conn, &keys, &rest.estimated_rows, error))
        return FALSE;
    submit_range(&rest, "c");
    return TRUE;
}

/* It can be called again after a lost connection. Rows that are all written are then read once more, since the check
 * for DDL speaks only for what its own connection has read. */
static gboolean
cut_or_read(MhKeyRange *range, MhConn *conn, GError **error)
{
    gboolean may_cut =
        range->reader == NULL && !range->is_handed_on && !range->is_zero_length && rule_limit(range) == 0;
    if (may_cut && !cut(range, conn, &range->is_handed_on, error))
        return FALSE;
    if (range->reader == NULL && range->is_handed_on)
        return TRUE;
    if (range->reader == NULL)
        range->reader = new_reader(range);
    if (!mh_range_reader_read(range->reader, conn, error))
        return FALSE;
    if (!range->is_handed_on)
        range->is_handed_on = submit_rest(range, conn, error);
    return range->is_handed_on;
}

/* These two set `is_left` if the connection was lost, and another can take the range up. */
static gboolean
read_as_holder(MhKeyRange *range, gboolean *is_left, GError **error)
{
    const MhDumpContext *context = range->dump->context;
    MhConn *conn = mh_snapshot_borrow(context->snapshot, range->dump->table);
    if (conn == NULL) {
        g_set_error_literal(error, MH_DUMP_ERROR, MH_DUMP_ERROR_UNREPEATABLE, "the connections that held it are lost");
        return FALSE;
    }
    g_autoptr(GError) failure = NULL;
    cut_or_read(range, conn, &failure);
    if (failure != NULL && mh_error_is_disconnection(failure))
        *is_left = mh_snapshot_lose_holder(context->snapshot, conn);
    else
        mh_snapshot_give_back(context->snapshot, conn);
    return mh_propagate(&failure, error);
}

static gboolean
read_as_worker(MhKeyRange *range, guint worker, gboolean *is_left, GError **error)
{
    const MhDumpContext *context = range->dump->context;
    g_autoptr(GError) failure = NULL;
    if (!mh_dump_watch_admit(context->watch, 0, error))
        return FALSE;
    mh_snapshot_begin_read(context->snapshot, worker, range->dump->table);
    cut_or_read(range, mh_snapshot_worker(context->snapshot, worker), &failure);
    /* DDL, if there was any, is the better explanation of a refusal. */
    g_autoptr(GError) ddl = NULL;
    if (failure == NULL || mh_error_is_refusal(failure))
        mh_snapshot_check_ddl(context->snapshot, worker, range->dump->table, TRUE, &ddl);
    GError **cause = ddl != NULL ? &ddl : &failure;
    if (*cause != NULL && mh_error_is_disconnection(*cause))
        *is_left = mh_jobs_retire_worker(context->jobs, worker);
    return mh_propagate(cause, error);
}

static gboolean
run_range(gpointer data, guint worker, GError **error)
{
    MhKeyRange *range = data;
    MhTableDump *dump = range->dump;
    const MhDumpContext *context = dump->context;
    gboolean is_left = FALSE;
    g_autoptr(GError) failure = NULL;
    if (mh_snapshot_holds(context->snapshot, dump->table))
        read_as_holder(range, &is_left, &failure);
    else
        read_as_worker(range, worker, &is_left, &failure);

    if (is_left) {
        mh_log(context->run->log, MH_LOG_WARNING, "another connection goes on with %s, after: %s", dump->table->label,
               failure->message);
        submit_job(g_atomic_rc_box_acquire(range));
    } else if (g_error_matches(failure, MH_SERVER_ERROR, MH_ER_TABLE_DEFINITION_CHANGED)) {
        return mh_fail_for_ddl(error, dump->table);
    } else if (failure != NULL) {
        if (failure->domain != MH_SCHEMA_ERROR)
            mh_fail_while(&failure, "cannot dump %s", dump->table->label);
        return mh_propagate(&failure, error);
    }
    return mh_table_dump_end_job(dump, error);
}

guint64
mh_table_dump_smallest_range(const MhDumpContext *context)
{
    guint64 bytes = 0;
    MH_FOREACH (const MhObject, table, context->catalog->objects)
        bytes += table->has_rows ? table->rows * mh_table_row_size(table) : 0;
    guint workers = mh_snapshot_worker_count(context->snapshot);
    guint64 even_share = workers > 1 ? bytes / (LEAST_RANGES_PER_THREAD * workers) : G_MAXUINT64;
    return MIN(MAX(even_share, SMALLEST_RANGE), context->options->chunk_size);
}

MhTableDump *
mh_table_dump_start(const MhDumpContext *context, MhObject *table)
{
    MhTableDump *self = g_new0(MhTableDump, 1);
    self->context = context;
    self->table = table;
    self->selected = g_ptr_array_new();
    g_ptr_array_extend(self->selected, table->columns, NULL, NULL);
    g_ptr_array_extend(self->selected, table->generated, NULL, NULL);
    self->key_positions = mh_columns_add_key(self->selected, table->key);

    guint64 rows = MAX(table->rows, 1);
    self->row_size = mh_table_row_size(table);
    self->gate = context->options->spreads_tables ? mh_jobs_new_soft_gate(context->jobs) : NULL;
    guint64 even_share = rows * self->row_size / (RANGES_PER_THREAD * mh_snapshot_worker_count(context->snapshot));
    self->range_size = MAX(MIN(even_share, LARGEST_RANGE), context->smallest_range);
    mh_progress_expect(context->run->progress, table->rows * self->row_size);

    char order[] = "";
    MhKeyRange whole = { .dump = self, .order = order, .estimated_rows = rows, .row_size = self->row_size };
    whole.is_zero_length = table->row_start != NULL && mh_table_rules_limit(context->rules, table) == 0;
    self->previous = mh_previous_chunks_find(context->options->previous_chunks, table, context->options->chunk_size);
    if (self->previous->len == 0) {
        g_array_unref(self->previous);
        self->previous = mh_previous_chunks_of_try(mh_stored_chunks_earlier(context->stored, table), table);
    }
    if (self->previous->len > 0) {
        cover_previous(&whole, &g_array_index(self->previous, MhPreviousChunk, 0), self->previous->len);
        self->previous_rows = whole.estimated_rows;
    }
    submit_range(&whole, "");
    return self;
}

void
mh_table_dump_free(MhTableDump *self)
{
    g_ptr_array_unref(self->selected);
    g_array_unref(self->previous);
    g_free(self->key_positions);
    g_free(self);
}
